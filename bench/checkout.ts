import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { dirname, join } from 'node:path'

/** Writes `count` source files of up to 4 KB, twenty to a folder. */
export function fill(worktree: string, folder: string, count: number): void {
  for (let n = 0; n < count; n++) {
    const path = join(worktree, folder, `d${Math.floor(n / 20)}/f${n}.ts`)
    if (n % 20 === 0) mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, `export const value = '${folder} ${n}'\n`.repeat(10 + (n % 100)))
  }
}

export function git(worktree: string, ...args: string[]): void {
  execFileSync('git', args, { cwd: worktree, env: { ...process.env, GIT_CONFIG_GLOBAL: devNull } })
}

/** Makes the folder a repository whose one commit is in a pack, as after a clone. */
export function commitAll(worktree: string): void {
  git(worktree, 'init', '-q')
  git(worktree, '-c', 'core.bigFileThreshold=1', 'add', '-A')
  git(worktree, '-c', 'user.name=a', '-c', 'user.email=a@a', '-c', 'gc.auto=0', 'commit', '-qm', 'first')
}
