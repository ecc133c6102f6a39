// The files in which git keeps a merge, rebase, cherry-pick, revert, am or bisect that is in progress.
import type { Blobs } from './blobs.ts'
import { contentOf, type Files } from './state.ts'

export const OPERATION_FOLDERS: readonly string[] = [
  'rebase-merge',
  'rebase-apply',
  'sequencer',
  'refs/bisect',
  'refs/rewritten',
]

export function isOperationFile(name: string): boolean {
  return /^(MERGE_[A-Z]+|BISECT_[A-Z_]+|SQUASH_MSG|AUTO_MERGE|(CHERRY_PICK|REVERT|REBASE)_HEAD)$/.test(name)
}

/** Git leaves these behind when an operation ends, so on their own they mean nothing. */
export function outlivesOperation(name: string): boolean {
  return name === 'AUTO_MERGE' || name === 'REBASE_HEAD' || name === 'MERGE_RR'
}

export function operationNameOf(files: Files): string | undefined {
  const names = Object.keys(files)
  const has = (prefix: string): boolean => names.some((name) => name.startsWith(prefix))
  if (has('rebase-apply/applying')) return 'am'
  if (has('rebase-')) return 'rebase'
  if (has('REVERT_HEAD')) return 'revert'
  if (has('CHERRY_PICK_HEAD') || has('sequencer/')) return 'cherry-pick'
  if (has('BISECT_') && !has('MERGE_HEAD')) return 'bisect'
  return names.length > 0 ? 'merge' : undefined
}

/** The branches that an operation returns to when it ends. */
export function branchesOfOperation(blobs: Blobs, files: Files): string[] {
  const textOf = (name: string): string => contentOf(blobs, files[name]).toString().trim()
  const bisected = textOf('BISECT_START')
  const rebased = [textOf('rebase-merge/head-name'), textOf('rebase-apply/head-name')]
  return [...rebased, bisected && `refs/heads/${bisected}`].filter((name) => name.startsWith('refs/heads/'))
}
