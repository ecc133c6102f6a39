import { BelayError } from '../../messages/index.ts'
import { splitBom, toLf } from './line-endings.ts'
import { lookalikesOf, type Match } from './lookalikes.ts'
import { adviceOnMiss } from './near-miss.ts'

interface Replacement {
  /** For error messages. */
  path: string
  oldText: string
  newText: string
  replaceAll?: boolean
}

/** Replaces text whatever its line endings, and leaves every other character as it was. */
export function replaceText(source: string, replacement: Replacement): string {
  const [bom, body] = splitBom(source)
  const plain = (text: string): string => toLf(bom ? splitBom(text)[1] : text)
  const [text, oldText, newText] = [toLf(body), plain(replacement.oldText), plain(replacement.newText)]
  if (oldText === '' || oldText === newText) {
    throw new BelayError('no-change', 'oldText is empty or the same as newText, so there is nothing to change.')
  }
  const endings = body.match(/\r?\n/g) ?? []
  const [oldBreaks, newBreaks] = [countBreaks(oldText), countBreaks(newText)]
  const sharedBreaks = countBreaks(commonSuffix(oldText, newText))

  let line = 0
  const withEndings = (part: string, lineOf = (index: number): number => index): string => {
    let index = 0
    return part.replace(/\n/g, () => endings[line + lineOf(index++)] ?? endings.at(-1) ?? '\n')
  }
  // In a file with mixed line endings, each new line takes the ending of the line that it replaces.
  const standsInFor = (index: number): number =>
    index >= newBreaks - sharedBreaks
      ? index + oldBreaks - newBreaks
      : Math.min(index, Math.max(oldBreaks - sharedBreaks - 1, 0))

  let [result, done] = [bom, 0]
  for (const match of matchesIn(text, { ...replacement, oldText, newText })) {
    const kept = text.slice(done, match.start)
    result += withEndings(kept)
    line += countBreaks(kept)
    result += withEndings(match.newText, standsInFor)
    line += oldBreaks
    done = match.end
  }
  return result + withEndings(text.slice(done))
}

/** Whether `oldText` is in the source as it was sent, line endings aside. */
export function isExact(source: string, oldText: string): boolean {
  return toLf(source).includes(toLf(oldText))
}

/** The matches to replace, in order. Text that only looks the same counts where there is no exact match. */
function matchesIn(text: string, { path, oldText, newText, replaceAll }: Replacement): Match[] {
  const matches: Match[] = []
  for (const match of (text.includes(oldText) ? occurrencesOf : lookalikesOf)(text, oldText, newText)) {
    const last = matches.at(-1)
    if (last && !replaceAll) {
      const lines = [last, match].map(({ start }) => countBreaks(text.slice(0, start)) + 1).join(' and ')
      throw new BelayError(
        'ambiguous-match',
        `oldText occurs more than once in ${path}, first at lines ${lines}. Include more of the text around it, or set replaceAll.`,
      )
    }
    if (!last || match.start >= last.end) matches.push(match)
  }
  if (matches.length > 0) return matches
  throw new BelayError('no-match', `oldText was not found in ${path}. ${adviceOnMiss(text, oldText)}`)
}

function* occurrencesOf(text: string, oldText: string, newText: string): Generator<Match> {
  for (let start = text.indexOf(oldText); start >= 0; start = text.indexOf(oldText, start + 1)) {
    yield { start, end: start + oldText.length, newText }
  }
}

function countBreaks(text: string): number {
  return text.split('\n').length - 1
}

function commonSuffix(a: string, b: string): string {
  let length = 0
  while (length < a.length && a.at(-length - 1) === b.at(-length - 1)) length++
  return a.slice(a.length - length)
}
