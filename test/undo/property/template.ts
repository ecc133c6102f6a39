// The project that each sequence starts from: tracked, untracked and ignored files, and a nested repository.
import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** A line of `.env`. No command names it, so it can reach the conversation only through Belay. */
export const SECRET = 'SECRET-7f3a9c'

/** Fixed dates make the commits of a seed the same in every run. The ceiling keeps git inside the scratch folder. */
export function gitEnvironment(scratch: string): Record<string, string> {
  const person = { NAME: 'Test', EMAIL: 'test@example.com', DATE: '2020-01-01T00:00:00Z' }
  return {
    ...Object.fromEntries(
      ['AUTHOR', 'COMMITTER'].flatMap((role) =>
        Object.entries(person).map(([key, value]) => [`GIT_${role}_${key}`, value]),
      ),
    ),
    GIT_CEILING_DIRECTORIES: scratch,
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_EDITOR: 'true',
  }
}

export function runShell(command: string, cwd: string, scratch: string) {
  const env = { PATH: process.env.PATH, ...gitEnvironment(scratch) }
  return spawnSync('/bin/sh', ['-c', command], { cwd, env, encoding: 'utf8' })
}

/** Builds the project once, and returns a function that writes a copy of it. Each line in it is unique, and the person's. */
export function buildTemplate(scratch: string): (worktree: string) => void {
  const root = join(scratch, 'template')
  const files = ['a.txt', 'b.txt', 'src/c.txt', 'notes.txt', 'uploads/u.txt', 'node_modules/pkg/i.js', 'lib/l.txt']
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), text)
  }
  for (const [n, path] of files.entries()) write(path, [1, 2, 3, 4].map((line) => `person-t${n}${line}\n`).join(''))
  write('.env', `person-env1\n${SECRET}\nperson-env2\n`)
  write('.gitignore', '.env\nuploads/\nnode_modules/\n*.log\n')

  // The branches `main` and `side` change the same line, so a merge or a rebase of them conflicts.
  const repository = (paths: string, file: string) => `
    git init -q --template= -b main; git config maintenance.auto false; git config gc.auto 0
    git add ${paths}; git commit -qm one
    git checkout -qb side; echo side-${file} >> ${file}; git commit -qam side
    git checkout -q main; echo main-${file} >> ${file}; git commit -qam two
    git repack -adqn`
  const script = `set -e; (cd lib; ${repository('l.txt', 'l.txt')}); ${repository('a.txt b.txt src .gitignore', 'a.txt')}`
  const { status, stderr } = runShell(script, root, scratch)
  if (status !== 0) throw new Error(`The template could not be built: ${stderr}`)

  const entries = (readdirSync(root, { recursive: true }) as string[]).sort().map((path) => {
    const stats = statSync(join(root, path))
    return { path, mode: stats.mode, bytes: stats.isFile() ? readFileSync(join(root, path)) : undefined }
  })
  return (worktree) => {
    mkdirSync(worktree)
    for (const { path, mode, bytes } of entries) {
      if (bytes) writeFileSync(`${worktree}/${path}`, bytes, { mode })
      else mkdirSync(`${worktree}/${path}`)
    }
  }
}
