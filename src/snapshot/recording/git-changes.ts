import type { GitChange, Uncovered } from '../../messages/index.ts'
import { statOf } from '../files.ts'
import { gitChangesBetween } from '../git-state/changes.ts'
import type { GitStates } from '../git-state/state/state.ts'
import { parentOf } from '../paths.ts'
import type { StoredBaseline } from '../scan/baseline.ts'
import { baselineReader } from '../scan/baseline.ts'
import type { RecordContext } from './context.ts'

/** What has changed in git's state since `before`, which was captured along with the baseline `files`. */
export function gitSince(
  { git, repository, worktree, owner }: RecordContext,
  files: StoredBaseline,
  before: GitStates | undefined,
  nested: readonly string[],
  until?: GitStates,
): { changes: GitChange[]; uncovered: Uncovered[] } {
  if (!git || !before) return { changes: [], uncovered: [] }
  // A repository that has only gone out of the scanner's sight must not look as if it had been deleted.
  const stillThere = Object.keys(before).flatMap((path) =>
    isNested(path) && statOf(worktree.absolute(path)) ? parentOf(path) : [],
  )
  const { states, problems } = git.capture(owner, [...new Set([...nested, ...stillThere])])
  const { changes, irreversible } = gitChangesBetween(repository, before, { ...states, ...until })
  // Nor must one that has only come into sight look new, since undoing its creation would delete it.
  const wasInSight = ({ path }: GitChange): boolean =>
    !isNested(path) || baselineReader(repository.objects, files)(parentOf(path)) !== 'not-covered'
  return {
    changes: changes.filter((change) => change.before || wasInSight(change)),
    uncovered: [...problems, ...irreversible].map(({ path, message }) => ({ path, reason: 'git', message })),
  }
}

function isNested(path: string): boolean {
  return path !== '.git' && !path.startsWith('../')
}
