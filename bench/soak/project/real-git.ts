// The checks of an undo read `.git` themselves, which is quick. This asks git whether it sees the same, and finds no damage.
import { deepEqual, fail } from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import type { State } from '../../../test/undo/property/state.ts'
import { gitEnvironment } from '../../../test/undo/property/template.ts'

const SCRIPT = `set -e
git symbolic-ref -q HEAD || git rev-parse HEAD; echo =
git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/tags; echo =
git ls-files --stage; echo =
if git rev-parse -q --verify refs/stash > /dev/null; then git log -g --format=%H refs/stash --; fi
git fsck --no-dangling >&2`

/** `repository` is the path of a `.git` in the worktree. */
export async function checkWithGit(worktree: string, repository: string, state: State): Promise<void> {
  const env = { PATH: process.env.PATH, ...gitEnvironment(dirname(worktree)), GIT_DIR: join(worktree, repository) }
  const { stdout } = await promisify(execFile)('/bin/sh', ['-c', SCRIPT], { cwd: dirname(worktree), env }).catch(
    (error: { stderr: string }) => fail(`Git finds ${repository} damaged: ${error.stderr}`),
  )
  const slots = (kind: string): [name: string, value: string][] => {
    const prefix = `${repository}|${kind}|`
    return [...state].flatMap(([slot, value]) => (slot.startsWith(prefix) ? [[slot.slice(prefix.length), value]] : []))
  }
  const expected = [
    slots('head').map(([, value]) => value.replace('ref: ', '').trim()),
    [
      ...slots('branch').map(([name, id]) => `refs/heads/${name} ${id}`),
      ...slots('tag').map(([name, id]) => `refs/tags/${name} ${id}`),
    ],
    slots('index').flatMap(([path, stages]) =>
      [...stages.matchAll(/(\d) (\d+) (\w+);/g)].map(([, stage, mode, id]) => `${mode} ${id} ${stage}\t${path}`),
    ),
    slots('stash').flatMap(([id, value]) => (value === 'listed' ? id : [])),
  ].map((lines) => lines.sort())
  const told = stdout.split(/^=\n/m).map((section) => [...new Set(section.split('\n').filter(Boolean))].sort())
  deepEqual(told, expected, `Git reads ${repository} otherwise: ${JSON.stringify({ told, expected })}`)
}
