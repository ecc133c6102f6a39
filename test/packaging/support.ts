import { execFile, execFileSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, dirname, join, resolve } from 'node:path'
import { afterAll, beforeAll } from 'vitest'
import { scratchDir } from '../support/scratch.ts'

export const TOOLS = resolve('test/packaging/tools/node_modules')
/** To install them, run `npm ci --prefix test/packaging/tools`. */
export const HAS_TOOLS = existsSync(TOOLS)

/** This only ends a build that hangs. On a busy machine, one by webpack takes minutes. */
export const BUILD_LIMIT_MS = 600_000

/** What `app/story.js` reports when all is well. */
export const STORY = {
  turn: {
    status: 'completed',
    said: 'said\n',
    found: 'notes.txt:1:new',
    files: { 'notes.txt': 'new\n', 'made.txt': 'made\n' },
  },
  stop: {
    status: 'aborted',
    ranBefore: true,
    runsAfter: false,
    files: { 'notes.txt': 'new\n', 'made.txt': 'made\n', 'held.txt': 'held\n' },
  },
  undo: { 'notes.txt': 'old\n' },
  recording: process.platform === 'linux' ? 'log' : 'compare',
}

/** The files, and the lines of each block of commands, under one heading of docs/bundling.md. */
export function recipe(heading: string) {
  const sections = readFileSync('docs/bundling.md', 'utf8').split(/^## /m)
  const section = sections.find((text) => text.startsWith(`${heading}\n`))
  const files = [...section.matchAll(/^```js\n\/\/ (\S+)\n([\s\S]*?)^```/gm)].map(([, path, code]) => [path, code])
  const commands = [...section.matchAll(/^```sh\n([\s\S]*?)\n```/gm)].map(([, lines]) => lines.split('\n'))
  return { files: Object.fromEntries(files), commands }
}

export function writeFiles(folder: string, files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), text)
  }
}

/** The folder of a user's project for this file's tests: the files of `app/`, with Belay packed and installed. */
export function installedApp(): string {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'belay-packaging-')))
  const [staged, app] = [join(top, 'staged'), join(top, 'app')]
  const npm = (cwd: string, ...args: string[]) => execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: 'pipe' })
  beforeAll(() => {
    // A copy without scripts is packed, as npm 10 would rebuild dist/ under the other tests.
    const { scripts: _, ...manifest } = JSON.parse(readFileSync('package.json', 'utf8'))
    writeFiles(staged, { 'package.json': JSON.stringify(manifest) })
    cpSync('dist', join(staged, 'dist'), { recursive: true })
    const tarball = join(staged, npm(staged, 'pack').trim())
    // With Belay's own locked versions to start from, npm finds every package in its cache.
    const locked = Object.entries(JSON.parse(readFileSync('package-lock.json', 'utf8')).packages)
    const packages = Object.fromEntries(locked.filter(([path, { dev }]) => path && !dev))
    cpSync('test/packaging/app', app, { recursive: true })
    writeFiles(app, {
      'package.json': JSON.stringify({ type: 'module' }),
      'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages }),
    })
    npm(app, 'install', tarball, '--prefer-offline', '--ignore-scripts', '--no-audit', '--no-fund')
  })
  afterAll(() => rmSync(top, { recursive: true, force: true, maxRetries: 3 }))
  return app
}

/** An environment with the tools, a new worktree as `PROJECT` and a new data folder, and nothing of the test runner's. */
export function environment(more: Record<string, string> = {}) {
  return {
    PATH: [join(TOOLS, '.bin'), process.env.PATH].join(delimiter),
    HOME: scratchDir(),
    PROJECT: scratchDir({ 'notes.txt': 'old\n' }),
    BELAY_DATA_DIR: scratchDir(),
    NEXT_TELEMETRY_DISABLED: '1',
    DO_NOT_TRACK: '1',
    ...more,
  }
}

/** `npx` is left out, so that the pinned tool runs and nothing is downloaded. */
export const asScript = (line: string) => `exec ${line.replace(/^npx /, '')}`

export function sh(cwd: string, line: string, env = environment()) {
  return new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) => {
    execFile('sh', ['-c', asScript(line)], { cwd, env, timeout: BUILD_LIMIT_MS }, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    )
  })
}

/** Returns all that the command printed, and throws that if it failed. */
export async function succeed(cwd: string, line: string, env = environment()) {
  const { status, stdout, stderr } = await sh(cwd, line, env)
  if (status !== 0) throw new Error(`${line} ended with ${status}:\n${stdout}${stderr}`)
  return stdout + stderr
}
