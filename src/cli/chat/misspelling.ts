import { diffChars } from 'diff'

/** Letters added or removed. A wrong letter, or two that are swapped, counts as 2. More would take `/etc` for `/gc`. */
const MAX_EDITS = 2
/** With its slash. A shorter start, such as `/re`, says too little. */
const MIN_START_LENGTH = 4

/** The name that `typed` most likely stands for: one that begins with it, or else the nearest in spelling. */
export function meantName(typed: string, names: readonly string[]): string | undefined {
  const word = typed.toLowerCase()
  const isWithin = (maxEditLength: number) => (name: string) =>
    word.length <= name.length + maxEditLength && diffChars(word, name, { maxEditLength }) !== undefined
  const begun = word.length >= MIN_START_LENGTH ? names.find((name) => name.startsWith(word)) : undefined
  return begun ?? names.find(isWithin(1)) ?? names.find(isWithin(MAX_EDITS))
}
