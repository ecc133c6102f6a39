// How the page names paths and shortens lists.
import { folderLabel, type Grouped, isGitPath, revealed } from '../belay.ts'

export const MAX_NAMED = 5

/** A path as a person would say it, in the middle of a sentence. */
export function pathName(path: string): string {
  if (!isGitPath(path)) return path
  return path === '.git' ? "git's state" : `git's state in ${path}`
}

/** The label of a folded folder, or else the name of the one file at `path`. */
export function groupName({ folder, items }: Omit<Grouped<unknown>, 'item'>, path: string): string {
  return revealed(folder ? folderLabel(folder, items.length) : pathName(path))
}

/** The first few sentences, and then one that counts the rest. */
export function firstSentences(sentences: readonly string[]): string[] {
  const more = sentences.length - MAX_NAMED
  return more > 0 ? [...sentences.slice(0, MAX_NAMED), `And ${more} more.`] : [...sentences]
}
