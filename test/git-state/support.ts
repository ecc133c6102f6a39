import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'
import { expect } from 'vitest'
import type { GitChange, GitItem } from '../../src/messages/index.ts'
import { applyGit, GitRecorder, gitChangesBetween, planGit } from '../../src/snapshot/git-state/index.ts'
import { Repository } from '../../src/snapshot/repository/repository.ts'
import { scratchDir } from '../support/scratch.ts'

const env = {
  ...process.env,
  GIT_AUTHOR_NAME: 'a',
  GIT_AUTHOR_EMAIL: 'a@a',
  GIT_COMMITTER_NAME: 'a',
  GIT_COMMITTER_EMAIL: 'a@a',
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_EDITOR: 'true',
  GIT_TEMPLATE_DIR: '',
  GIT_CONFIG_PARAMETERS: `'init.defaultBranch=main' 'protocol.file.allow=always' 'maintenance.auto=false' 'safe.directory=*'`,
}

/** `save NAME TEXT` writes a file and commits it. */
const FUNCTIONS = 'save() { echo "$2" > "$1"; git add "$1"; git commit -qm "$1 $2"; }'

export const BASE = 'git init -q; echo 1 > b; git add b; save a 1'
export const DIVERGED = `${BASE}; git checkout -qb other; save a other; save c other; git checkout -q main; save a main`
export const WITH_REMOTE = `${BASE}; git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main`
export const PRUNE = 'git reflog expire --expire=now --all; git gc -q --prune=now'

export function shell(cwd: string, script: string): string {
  return execFileSync('sh', ['-ec', `${FUNCTIONS}\n${script}`], { cwd, env, encoding: 'utf8', stdio: 'pipe' })
}

/** A repository's meaning, in the words of git's own commands. */
export function meaningIn(folder: string): string {
  if (!existsSync(join(folder, '.git'))) return 'no repository'
  return shell(
    folder,
    `git symbolic-ref -q HEAD || cat "$(git rev-parse --git-path HEAD)"
    git for-each-ref refs/heads refs/tags refs/stash refs/bisect
    git log -g --format='%H %gs' refs/stash -- 2>/dev/null || true
    git ls-files --stage -v
    git config --local --list | sort
    if [ -d .git ]; then cd .git; else cd "$(git rev-parse --git-dir)"; fi
    find hooks info/exclude rebase-* sequencer MERGE_HEAD MERGE_MSG CHERRY_PICK_HEAD REVERT_HEAD BISECT_* \\
      ! -type d -printf '%p %m %l\\n' -type f -exec cat {} + 2>/dev/null | sort
    ls -d rebase-* sequencer 2>/dev/null || true`,
  )
}

/** Every path under a folder, with its mode and a digest of its bytes. */
export function bytesIn(folder: string): Record<string, string> {
  const entries = readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
    const path = join(folder, name)
    const stats = lstatSync(path)
    const data = stats.isFile() ? readFileSync(path) : stats.isSymbolicLink() ? readlinkSync(path) : ''
    return [name, `${stats.mode} ${createHash('sha1').update(data).digest('hex')}`]
  })
  return Object.fromEntries(entries)
}

export function reversed(steps: readonly GitChange[]): GitChange[] {
  return steps.map(({ path, before, after }) => ({ path, before: after, after: before }))
}

/** Such as `branch main stays`. */
export function outcomes(items: readonly GitItem[]): string[] {
  return items.map(({ kind, name, outcome }) => [kind, name, outcome].filter(Boolean).join(' '))
}

/** A folder `project` as `script` leaves it, and a recorder for it or for its subfolder `within`. */
export function setUp(script: string, { within = '', store = '' } = {}) {
  const root = scratchDir()
  const project = join(root, 'project')
  mkdirSync(project)
  shell(project, script)
  const worktree = join(project, within)
  const repository = new Repository(store || join(root, 'store'), 'thread')
  const recorder = new GitRecorder(repository, worktree)
  const sh = (commands: string) => shell(project, commands)
  const nested = (folder = ''): string[] => {
    if (!existsSync(join(worktree, folder))) return []
    return readdirSync(join(worktree, folder), { withFileTypes: true }).flatMap((entry) =>
      entry.name === '.git' ? [folder] : entry.isDirectory() ? nested(join(folder, entry.name)) : [],
    )
  }
  const capture = () => repository.use(() => recorder.capture('session', nested()))
  /** The changes of all of the agent's commands, newest first. */
  const changes: GitChange[] = []
  const plan = (list: readonly GitChange[] = changes, direction: 'undo' | 'redo' = 'undo') =>
    repository.use(() => planGit(recorder, 'session', list, direction))
  const apply = (steps: readonly GitChange[]) => repository.use(() => applyGit(recorder, steps, 'belay: undo'))
  const takeBack = (list: readonly GitChange[], direction: 'undo' | 'redo') => {
    const planned = plan(list, direction)
    expect(apply(planned.steps).skipped).toEqual([])
    return planned
  }
  return {
    root,
    project,
    repository,
    recorder,
    changes,
    sh,
    capture,
    plan,
    apply,
    agent(commands: string) {
      const before = capture().states
      sh(commands)
      const after = capture().states
      const found = repository.use(() => gitChangesBetween(repository, before, after))
      changes.unshift(...found.changes)
      return found
    },
    undo: (list: readonly GitChange[] = changes) => takeBack(list, 'undo'),
    redo: (steps: readonly GitChange[]) => takeBack(steps, 'redo'),
    meaning: (folder = '') => meaningIn(join(project, folder)),
    /** It throws if an object is missing or damaged. */
    fsck: (folder = '.') => sh(`git -C ${folder} fsck --full --no-dangling`),
  }
}
