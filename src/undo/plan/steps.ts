// Puts what a selection takes back in order, and finds the conflicts that hold whatever the files contain.

import type { Conflict, GitChange, Heads, RevertedChange } from '../../messages/index.ts'
import { appliedPatches, CRASH_CONFLICT, conflictFor, isGitPath, pathsOf, withoutPaths } from '../../messages/index.ts'
import type { SessionRecord } from '../../record/index.ts'
import type { FileStep, UndoOperations } from '../../snapshot/index.ts'
import type { Selection } from './selection.ts'

export interface Steps {
  /** Newest first, as are `git`. */
  files: FileStep[]
  git: GitChange[]
  /** For each `.git` whose changes need a decision. */
  gitConflicts: Conflict[]
  /** The repositories that the changes were made in. */
  repositories: string[]
}

type KnownConflict = FileStep['conflict']

export async function stepsOf(
  record: SessionRecord,
  selection: Selection,
  operations: () => UndoOperations,
): Promise<Steps> {
  const { reverts = [], pendingUndo } = record
  const { isRedone, takeBack, messages, undone } = selection
  const repositories = [...new Set([pendingUndo, ...takeBack].flatMap((source) => Object.keys(source?.heads ?? {})))]
  const now = repositories.length > 0 ? await operations().headsOf(repositories) : {}
  const steps: Steps = { files: [], git: [], gitConflicts: [], repositories }

  const add = (
    changes: readonly RevertedChange[],
    git: readonly GitChange[],
    conflictAt: (path: string) => KnownConflict,
  ): void => {
    const byConflict = new Map<KnownConflict, RevertedChange[]>()
    for (const change of changes) {
      const conflict = conflictAt(change.path)
      if (!byConflict.get(conflict)?.push(change)) byConflict.set(conflict, [change])
    }
    for (const [conflict, changes] of byConflict) steps.files.push({ changes, ...(conflict && { conflict }) })
    for (const change of git) {
      const { path } = change
      const conflict = steps.gitConflicts.some((known) => known.path === path) ? undefined : conflictAt(path)
      if (conflict) steps.gitConflicts.push({ path, ...conflictFor(path, conflict) })
      steps.git.push(change)
    }
  }

  const sinceUndo = branchConflicts(pendingUndo?.heads ?? {}, now, 'the undo was made')
  const redone = <T extends { path: string }>(changes: readonly T[]): T[] =>
    changes.filter(({ path }) => isRedone(path))
  for (const changes of reverts.toReversed()) add(redone(changes), [], sinceUndo)
  add([], redone(pendingUndo?.git ?? []).reverse(), sinceUndo)

  // Going back through the calls, HEAD is expected where each left it. A call's own switch of branch is no conflict.
  const heads = { ...now }
  const conflictsOf = new Map<string, (path: string) => KnownConflict>()
  for (const patch of appliedPatches(messages).reverse()) {
    const inEffect = withoutPaths(patch, undone.before[patch.id])
    if (pathsOf(inEffect).length === 0) continue
    const left = inEffect.git?.length ? patch.heads : { ...patch.heads, ...patch.headsBefore }
    conflictsOf.set(patch.id, branchConflicts(left ?? {}, { ...heads }, 'the agent worked'))
    for (const [repository, head] of Object.entries(patch.headsBefore ?? {})) {
      if (heads[repository] === patch.heads?.[repository]) heads[repository] = head
    }
  }
  for (const { id, changes, outside = [], git = [], onRequest, uncertain } of takeBack.toReversed()) {
    add([...changes, ...outside, ...(onRequest?.changes ?? [])], git, (path) =>
      uncertain ? CRASH_CONFLICT : conflictsOf.get(id)?.(path),
    )
  }
  return steps
}

/** Gives the conflict of a path whose repository is on another branch than `expected` says. */
function branchConflicts(expected: Heads, now: Heads, when: string): (path: string) => KnownConflict {
  const innermostFirst = Object.entries(expected).sort(([a], [b]) => folderOf(b).length - folderOf(a).length)
  const conflicts = innermostFirst.map(([repository, head]) => {
    const actual = now[repository] ?? head
    const message = `${when} on ${nameOf(head)}, but the repository is now on ${nameOf(actual)}.`
    return { repository, conflict: actual === head ? undefined : ({ reason: 'other-branch', message } as const) }
  })
  return (path) =>
    conflicts.find(({ repository }) => (isGitPath(path) ? path === repository : path.startsWith(folderOf(repository))))
      ?.conflict
}

/** What the paths in a repository begin with. The one above the worktree holds them all. */
function folderOf(repository: string): string {
  return repository.startsWith('../') ? '' : repository.slice(0, -'.git'.length)
}

function nameOf(head: string): string {
  return head === 'detached' ? 'a detached HEAD' : `the branch ${head.replace(/^refs\/heads\//, '')}`
}
