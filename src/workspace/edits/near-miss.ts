// Whitespace has meaning in many files, so a difference in it is named and not guessed at. No other content of the
// file is quoted, since the file may be private.
import { plainForm } from './lookalikes.ts'

const NAMES: Record<string, string> = { ' ': 'space', '\t': 'tab', '\n': 'line break', '\r': 'carriage return' }
const MAX_RUNS = 6

/** Says why `oldText` is not in `text`, and what to do about it. */
export function adviceOnMiss(text: string, oldText: string): string {
  const difference = whitespaceDifference(plainForm(text), plainForm(oldText))
  if (difference) return `It differs in whitespace: ${difference}.`
  if (/^(\d+\t.*(\n|$))+$/.test(oldText)) return 'Leave out the number and the tab that read puts before each line.'
  return 'Read the file again and copy the text exactly, with its whitespace.'
}

function whitespaceDifference(text: string, oldText: string): string | undefined {
  const wanted = oldText.replace(/\s+/g, '')
  const skipped = wanted ? text.replace(/\s+/g, '').indexOf(wanted) : -1
  if (skipped < 0) return undefined
  // Each step takes one run of whitespace, which may be empty, and the character after it.
  const [inFile, inOld] = [/(\s*)(?:\S|$)/y, /(\s*)(?:\S|$)/y]
  for (let count = 0; count < skipped; count++) inFile.test(text)
  for (let count = 0; count <= wanted.length; count++) {
    const at = inFile.lastIndex
    const [has = '', sent = ''] = [inFile.exec(text)?.[1], inOld.exec(oldText)?.[1]]
    if (count === 0 ? has.endsWith(sent) : count === wanted.length ? has.startsWith(sent) : has === sent) continue
    const line = text.slice(0, count === 0 ? at + has.length : at).split('\n').length
    return `at line ${line} the file has ${inWords(has)}, where oldText has ${inWords(sent)}`
  }
  return undefined
}

function inWords(whitespace: string): string {
  const runs = (whitespace.match(/(\s)\1*/g) ?? []).slice(0, MAX_RUNS).map((run) => {
    const name = NAMES[run.charAt(0)] ?? `U+${run.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')} character`
    return `${run.length} ${name}${run.length > 1 ? 's' : ''}`
  })
  return runs.join(' then ') || 'none'
}
