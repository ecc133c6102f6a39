// A project whose one turn made every kind of change, and a way to read it that uses none of Belay's code.
import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { scratchDir } from '../../support/scratch.ts'
import { giveToUser, hostsOn, USER } from './host.ts'

const SET_UP = `
  git init -q -b main --template=; git config user.name A; git config user.email a@example.com
  echo .env > .gitignore; echo secret > .env
  for name in modified deleted mode to-folder stashed staged; do echo old $name > $name; done
  seq 9 > merged; ln -s modified link
  mkdir -p to-file removed/inner read-only; echo 1 > to-file/a; echo 2 > removed/inner/b; echo 3 > read-only/c
  chmod 750 removed; chmod 555 read-only
  git add .; git commit -qm first`

const TURN = `set -e
  echo aside > stashed; git stash -q; git checkout -qb work
  echo new > modified; git commit -qam second
  echo new > staged; git add staged
  echo new > created; rm deleted; echo leaked > .env; chmod 755 mode; rm link; ln -s created link
  rm to-folder; mkdir to-folder; echo 4 > to-folder/d; rm -r to-file; echo 5 > to-file
  mkdir -p added/inner; echo 6 > added/inner/e; chmod 555 added/inner; rm -r removed
  echo new > read-only/c; (echo agent; seq 2 9) > merged`

const GIT_STATE = `cat .git/HEAD .git/config; git for-each-ref; git ls-files --stage; cat .git/logs/refs/stash 2>/dev/null
  git rev-list --objects --all`

/** Runs a script as the user whom the host runs as. */
export function sh(cwd: string, script: string): string {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  return execFileSync('sh', ['-c', script], { cwd, env, uid: USER, gid: USER, encoding: 'utf8' })
}

/** Every path with its mode and bytes, git's state, and any lock or temporary file in `.git`. */
export function pictureOf(worktree: string): Record<string, string> {
  const picture = existsSync(join(worktree, '.git')) ? { '.git': sh(worktree, GIT_STATE) } : {}
  const visit = (folder: string): void => {
    for (const path of readdirSync(join(worktree, folder)).map((name) => join(folder, name))) {
      const [absolute, stats] = [join(worktree, path), lstatSync(join(worktree, path))]
      if (stats.isDirectory()) visit(path)
      if (/^\.git(\/|$)/.test(path) && !/belay|\.lock$/.test(path)) continue
      const content = stats.isFile()
        ? readFileSync(absolute, 'latin1')
        : stats.isSymbolicLink() && readlinkSync(absolute)
      picture[path] = `${stats.mode.toString(8)} ${content || ''}`
    }
  }
  visit('')
  return picture
}

/** A scratch folder of the host's user. */
export function userDir(): string {
  const root = scratchDir()
  // Read-only folders would stop an ordinary user from removing it.
  onTestFinished(() => void execFileSync('chmod', ['-R', 'u+rwX', root]))
  chmodSync(root, 0o755)
  giveToUser(root)
  return root
}

/** Copies `folder` aside. The function that it returns puts the copy back. */
export function keepCopy(folder: string): () => void {
  const copy = join(userDir(), 'copy')
  execFileSync('cp', ['-a', folder, copy])
  const script = `${USER ? '' : 'chmod -R u+rwX "$1";'} rm -rf "$1"; cp -a "$0" "$1"`
  return () => void execFileSync('sh', ['-ec', script, copy, folder])
}

export interface ProjectOptions {
  setUp?: string
  turn?: string
  root?: string
  dataDir?: string
}

/** `undone` is what an undo of the turn must give, and `done` what a redo must. */
export async function projectAfterTurn(options: ProjectOptions = {}) {
  const { setUp = SET_UP, turn = TURN, root = userDir(), dataDir = join(root, 'data') } = options
  const worktree = join(root, 'project')
  mkdirSync(worktree)
  giveToUser(worktree)
  sh(worktree, `set -e; ${setUp}`)
  const undone = pictureOf(worktree)
  const startHost = hostsOn(dataDir)
  const host = await startHost()
  await host.runtime('createSession', { id: 's', worktree })
  const { messageId } = await host.session('prompt', turn)
  if (undone.merged) {
    sh(worktree, 'echo person >> merged')
    undone.merged += 'person\n'
  }
  return { root, worktree, dataDir, host, startHost, messageId, undone, done: pictureOf(worktree) }
}
