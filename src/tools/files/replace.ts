import { BelayError } from '../../messages/index.ts'
import { splitBom, toLf } from './line-endings.ts'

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

  let result = bom
  for (const [index, kept] of splitAtMatches(text, oldText, replacement).entries()) {
    if (index > 0) {
      result += withEndings(newText, standsInFor)
      line += oldBreaks
    }
    result += withEndings(kept)
    line += countBreaks(kept)
  }
  return result
}

function splitAtMatches(text: string, oldText: string, { path, replaceAll }: Replacement): string[] {
  const first = text.indexOf(oldText)
  if (first < 0) {
    throw new BelayError(
      'no-match',
      `oldText was not found in ${path}. Read the file again and copy the text exactly, with its whitespace.`,
    )
  }
  const second = text.indexOf(oldText, first + 1)
  if (second >= 0 && !replaceAll) {
    const lines = [first, second].map((at) => countBreaks(text.slice(0, at)) + 1).join(' and ')
    throw new BelayError(
      'ambiguous-match',
      `oldText occurs more than once in ${path}, first at lines ${lines}. Include more of the text around it, or set replaceAll.`,
    )
  }
  return text.split(oldText)
}

function countBreaks(text: string): number {
  return text.split('\n').length - 1
}

function commonSuffix(a: string, b: string): string {
  let length = 0
  while (length < a.length && a.at(-length - 1) === b.at(-length - 1)) length++
  return a.slice(a.length - length)
}
