// What the model is told of an undo, with the next prompt.
import type { Message } from '../messages/index.ts'
import { appliedPatches, groupByFolder, hasChangesInEffect, isGitPath, uncoveredIn } from '../messages/index.ts'
import { changedPaths } from './changed-paths.ts'
import { listOf } from './wording.ts'

const MAX_NAMED = 50

export function undoneNotice(paths: readonly string[]): string {
  const [files, repositories] = [paths.filter((path) => !isGitPath(path)), paths.filter(isGitPath)]
  return [
    files.length > 0 &&
      `The user has undone your recent changes to these files, so they are reverted: ${named(files)}. Read them again before you rely on them.`,
    repositories.length > 0 &&
      `The user has undone your recent changes to git's state in ${named(repositories)}. Check it before you rely on it.`,
  ]
    .filter(Boolean)
    .join('\n')
}

export function redoneNotice(paths: readonly string[]): string {
  return paths.length > 0
    ? `The user has redone your changes to these paths, which had been undone: ${named(paths)}.`
    : ''
}

export function staysNotice(affected: readonly Message[], wasCut: boolean, skipped: readonly string[]): string {
  const patches = appliedPatches(affected).filter((patch) => hasChangesInEffect({ ...patch, uncovered: [] }))
  const conflicts = new Set(skipped)
  const all = changedPaths(patches)
  const [paths, edited] = [all.filter((path) => !conflicts.has(path)), all.filter((path) => conflicts.has(path))]
  const others = uncoveredIn(affected).map(({ message }) => `- ${message}`)
  if (all.length + others.length === 0) return ''
  return [
    wasCut
      ? 'The user has undone some of your work, and it is no longer in this conversation. These changes from it were not taken back:'
      : 'These changes of yours were not taken back:',
    ...(paths.length > 0 ? [`- These paths still have your changes: ${named(paths)}.`] : []),
    ...(edited.length > 0
      ? [`- These paths were left because someone may have changed them since. Read them again: ${named(edited)}.`]
      : []),
    ...others.slice(0, MAX_NAMED),
    ...(others.length > MAX_NAMED ? [`- And ${others.length - MAX_NAMED} more.`] : []),
  ].join('\n')
}

function named(paths: readonly string[]): string {
  const names = groupByFolder(paths, { pathOf: (path) => path }).map(({ item, items, folder }) =>
    folder ? `${items.length} paths in ${JSON.stringify(`${folder}/`)}` : JSON.stringify(item),
  )
  return listOf(names, MAX_NAMED)
}
