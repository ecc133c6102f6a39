import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished } from 'vitest'
import { LocalFileSystemRuntime, type SnapshotLimits, SnapshotService } from '../../src/exports/snapshot.ts'
import type { Changes, OnConflict } from '../../src/messages/index.ts'
import { scratchDir } from '../support/scratch.ts'

const identity = { GIT_AUTHOR_NAME: 'a', GIT_AUTHOR_EMAIL: 'a@a', GIT_COMMITTER_NAME: 'a', GIT_COMMITTER_EMAIL: 'a@a' }
const env = { ...process.env, ...identity, GIT_CONFIG_GLOBAL: devNull }

export const COMMIT = 'git init -q && git add -A && git commit -qm first'

export function shell(cwd: string, script: string): string {
  return execFileSync('sh', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' })
}

/** Every path under a folder with its mode and bytes, read without the code under test. */
export function picture(dir: string, prefix = ''): Record<string, string> {
  const entries = readdirSync(join(dir, prefix)).flatMap((name) => {
    const [path, absolute] = [prefix + name, join(dir, prefix, name)]
    const stats = lstatSync(absolute)
    const bytes = stats.isFile()
      ? readFileSync(absolute, 'latin1')
      : stats.isSymbolicLink()
        ? readlinkSync(absolute)
        : ''
    const inner = stats.isDirectory() ? Object.entries(picture(dir, `${path}/`)) : []
    return [[path, `${stats.mode.toString(8)} ${bytes}`], ...inner]
  })
  return Object.fromEntries(entries)
}

export interface SetUpOptions {
  worktree?: string
  root?: string
  limits?: Partial<SnapshotLimits>
}

/** A worktree as `script` leaves it, and a session's tracker for it. */
export function setUp(script = '', { worktree = scratchDir(), root = scratchDir(), limits }: SetUpOptions = {}) {
  const sh = (commands: string) => shell(worktree, commands)
  sh(script)
  const fileSystem = new LocalFileSystemRuntime({ root, limits })
  onTestFinished(() => fileSystem.close())
  const snapshots = new SnapshotService(fileSystem)
  const state = fileSystem.snapshotState({ worktree })
  const tracker = snapshots.tracker(state, 'session')
  return {
    ...{ worktree, root, sh, fileSystem, snapshots, state, tracker },
    /** Does what a tool call would, and gives its patch. */
    async call(work: string | (() => void), paths?: string[]): Promise<Changes> {
      const baseline = JSON.parse(JSON.stringify(await tracker.baseline(paths)))
      typeof work === 'string' ? sh(work) : work()
      return tracker.changesSince([baseline])
    },
    /** Takes patches back, newest first. */
    async undo(patches: Pick<Changes, 'changes'>[], onConflict?: OnConflict) {
      const plan = await tracker.planUndo(patches.toReversed(), onConflict)
      expect(await tracker.apply(plan.changes)).toEqual({ skipped: [] })
      return plan
    },
    fsck() {
      const args = ['--git-dir', state.repository, 'fsck', '--strict', '--no-dangling']
      const { status, stdout, stderr } = spawnSync('git', args, { env, encoding: 'utf8' })
      expect({ status, said: (stdout + stderr).replace(/^notice:.*\n/gm, '') }).toEqual({ status: 0, said: '' })
    },
    /** Runs `code` in another process, which has a `tracker` and `snapshots` of its own. */
    elsewhere(code: string, variables: Record<string, string> = {}) {
      const program = `
        import { LocalFileSystemRuntime, SnapshotService } from 'belay-agent/snapshot'
        const snapshots = new SnapshotService(new LocalFileSystemRuntime({ root: ${JSON.stringify(root)} }))
        const tracker = snapshots.tracker(${JSON.stringify(state)}, 'other')
        ${code}`
      const child = spawn(process.execPath, ['--input-type=module', '-e', program], {
        env: { ...env, ...variables },
        stdio: ['ignore', 'pipe', 'inherit'],
      })
      onTestFinished(() => void child.kill('SIGKILL'))
      const output = child.stdout.toArray().then((chunks) => chunks.join('').trim())
      return { child, output }
    },
  }
}

export const pathsOf = ({ changes }: Pick<Changes, 'changes'>) => changes.map(({ path }) => path)
export const gapsOf = ({ uncovered }: Changes) => uncovered.map(({ path, reason }) => `${path} ${reason}`).sort()
