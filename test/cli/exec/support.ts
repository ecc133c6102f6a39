import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join, relative } from 'node:path'
import { createInterface } from 'node:readline'
import { onTestFinished } from 'vitest'
import { BIN, environment, runCli } from '../../support/cli.ts'
import { NODE_FLAGS } from '../../support/node.ts'
import { linesOf } from '../../support/project.ts'
import { scratchDir } from '../../support/scratch.ts'

export const RECORDINGS = process.platform === 'linux' ? ['log', 'compare'] : ['compare']

/** Each file under a folder, with its text. */
export const treeOf = (cwd) =>
  Object.fromEntries(
    readdirSync(cwd, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .map((path) => [relative(cwd, path), readFileSync(path, 'utf8')])
      .filter(([path]) => !path.startsWith('.git/')),
  )

/** A folder, a home and a data folder that several commands share, with `belay` on the PATH. */
export function place(recording, files = {}) {
  const cwd = scratchDir(files)
  const bin = scratchDir()
  writeFileSync(join(bin, 'belay'), `#!/bin/sh\nexec '${process.execPath}' ${NODE_FLAGS.join(' ')} '${BIN}' "$@"\n`, {
    mode: 0o755,
  })
  const env = environment({ PATH: `${bin}:${process.env.PATH}`, HOME: scratchDir(), BELAY_RECORDING: recording })
  const belay = (...args) => runCli(args, { cwd, env })

  /** Runs a shell under `belay exec`, in a process group of its own. It runs each line that it is sent. */
  async function shell(...flags) {
    const child = spawn('belay', ['exec', ...flags, '--', 'sh'], { cwd, env, detached: true })
    const ended = once(child, 'close').then(([code, signal]) => ({ code, signal }))
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]()
    let stderr = ''
    child.stderr.on('data', (text) => {
      stderr += text
    })
    child.stdin.on('error', () => {})
    onTestFinished(async () => {
      child.kill('SIGKILL')
      await ended
    })
    const nextLine = async () => {
      const { value, done } = await lines.next()
      if (done) throw new Error(`The program has ended: ${stderr}`)
      return value
    }
    const send = (line) => child.stdin.write(`${line}\n`)
    /** Resolves with the lines that it printed. */
    async function run(line) {
      const printed = []
      send(`${line}\necho "[done $?]"`)
      for (let next = await nextLine(); next !== '[done 0]'; next = await nextLine()) {
        if (next.startsWith('[done')) throw new Error(`${line} failed: ${stderr}`)
        printed.push(next)
      }
      return printed
    }
    await run('true')
    return { child, ended, run, send, nextLine }
  }

  return {
    ...{ cwd, env, belay, shell },
    /** Each turn as its prompt, its status and its files. */
    log: async () =>
      linesOf((await belay('log', '--json')).stdout).map(({ prompt, status = 'running', files }) =>
        [prompt, status, ...files.map(({ path }) => path)].join(' | '),
      ),
  }
}
