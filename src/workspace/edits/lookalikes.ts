// A model cannot always tell characters that look alike apart, or type them, so reading the file again would not help.
import { diffArrays } from 'diff'

const INVISIBLE = '\\u00AD\\u200B-\\u200F\\u2060\\uFEFF'
const PLAIN_FORMS: [RegExp, string][] = [
  [/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, ' '],
  [/[\u2018-\u201B\u02BC]/g, "'"],
  [/[\u201C-\u201F]/g, '"'],
  [/[\u2010-\u2015\u2212]/g, '-'],
  [new RegExp(`[${INVISIBLE}]`, 'gu'), ''],
]

/** One character as it is seen: a letter or a Hangul syllable, with its accents and anything invisible after it. */
const GLYPH = new RegExp(`(?:[\\u1100-\\u115F][\\u1160-\\u11FF]+|[^])[\\p{M}${INVISIBLE}]*`, 'gu')
const LEADING_INVISIBLE = new RegExp(`^[${INVISIBLE}]+`, 'u')
const MAX_EDIT_LENGTH = 1_000

/** A stretch of the file, and what to put in its place. */
export interface Match {
  start: number
  end: number
  newText: string
}

/** The text with one spelling for all that looks alike. It keeps its lines, and the number of glyphs in each. */
export function plainForm(text: string): string {
  return PLAIN_FORMS.reduce((plain, [pattern, form]) => plain.replace(pattern, form), text).normalize('NFC')
}

/** The places that look like `oldText`, overlapping ones included. What the edit leaves alone keeps the file's spelling. */
export function* lookalikesOf(text: string, oldText: string, newText: string): Generator<Match> {
  const [plain, wanted] = [plainForm(text), plainForm(oldText)]
  if (wanted === '' || !plain.includes(wanted)) return
  const [old, fresh] = [glyphsOf(oldText), glyphsOf(newText)]
  const changes = diffArrays(old, fresh, { maxEditLength: MAX_EDIT_LENGTH }) ?? endsKept(old, fresh)
  const startOf = offsetsIn(text)
  for (let at = plain.indexOf(wanted); at >= 0; at = plain.indexOf(wanted, at + 1)) {
    const start = startOf(at)
    if (start === undefined) continue
    const actual = glyphsAt(text, start, old.length)
    const found = actual.join('')
    // A match may not end between a letter and its accent.
    if (plainForm(found) !== wanted) continue
    const pieces = changes.flatMap(({ added, removed, value }) => {
      const own = added ? value : actual.splice(0, value.length)
      return removed ? [] : own
    })
    yield { start, end: start + found.length, newText: pieces.join('') }
  }
}

function glyphsOf(text: string): string[] {
  return text.replace(LEADING_INVISIBLE, '').match(GLYPH) ?? []
}

function glyphsAt(text: string, start: number, count: number): string[] {
  const glyph = new RegExp(GLYPH)
  glyph.lastIndex = start
  const glyphs: string[] = []
  for (let found = glyph.exec(text); found && glyphs.length < count; found = glyph.exec(text)) glyphs.push(found[0])
  return glyphs
}

/** Turns rising offsets in the plain form into offsets in the text. One that is inside a glyph has none. */
function offsetsIn(text: string): (plainOffset: number) => number | undefined {
  let [offset, plain] = [LEADING_INVISIBLE.exec(text)?.[0].length ?? 0, 0]
  const glyph = new RegExp(GLYPH)
  return (wanted) => {
    while (plain < wanted && offset < text.length) {
      glyph.lastIndex = offset
      const isAscii = text.charCodeAt(offset) < 128 && text.charCodeAt(offset + 1) < 128
      const own = isAscii ? undefined : glyph.exec(text)?.[0]
      offset += own?.length ?? 1
      plain += own === undefined ? 1 : plainForm(own).length
    }
    return plain === wanted ? offset : undefined
  }
}

/** Stands in for a diff that would take too long: all between the common start and the common end is replaced. */
function endsKept(old: string[], fresh: string[]): { added?: boolean; removed?: boolean; value: string[] }[] {
  const shorter = Math.min(old.length, fresh.length)
  let [head, tail] = [0, 0]
  while (head < shorter && old[head] === fresh[head]) head++
  while (head + tail < shorter && old.at(-tail - 1) === fresh.at(-tail - 1)) tail++
  return [
    { value: old.slice(0, head) },
    { removed: true, value: old.slice(head, old.length - tail) },
    { added: true, value: fresh.slice(head, fresh.length - tail) },
    { value: old.slice(old.length - tail) },
  ]
}
