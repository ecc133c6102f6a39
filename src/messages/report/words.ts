// Figures and text as the terminal and the page both write them.
import type { Usage } from '../usage.ts'

// biome-ignore lint/suspicious/noControlCharactersInRegex: finding them is the point
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g
/** Characters that take no room. The joiners are left out, since emoji and several scripts need them. */
const INVISIBLES = /[\u00ad\u061c\u200b\u200e\u200f\u2028\u2029\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu

/** As in "1 file" and "1,200 files". */
export function count(amount: number, noun: string): string {
  return `${figure(amount)} ${noun}${amount === 1 ? '' : 's'}`
}

/** As in "Tokens: 1,200 in (800 cached), 45 out". It says so where the provider did not report them all. */
export function usageLine({ inputTokens, outputTokens, cacheReadTokens, incomplete }: Usage): string {
  if (incomplete && inputTokens + outputTokens === 0) return 'Tokens: incomplete, none were reported'
  const cached = cacheReadTokens > 0 ? ` (${figure(cacheReadTokens)} cached)` : ''
  const counts = `${figure(inputTokens)} in${cached}, ${figure(outputTokens)} out`
  return incomplete ? `Tokens: incomplete, at least ${counts}` : `Tokens: ${counts}`
}

/** The first use of a locale takes several milliseconds, and most figures need none. */
function figure(amount: number): string {
  return amount < 1_000 ? String(amount) : amount.toLocaleString('en-US')
}

/** Leaves out the control characters, other than tab and newline, and those that reorder text. */
export function withoutControls(text: string): string {
  return text.replace(CONTROLS, '')
}

/** Spells those characters out as JSON does, for text of which nothing may be hidden or lost. */
export function visible(text: string): string {
  return text.replace(CONTROLS, spell)
}

/** As `visible`, and also spells out characters that take no room, with which one name or command could pass for another. */
export function revealed(text: string): string {
  return visible(text).replace(INVISIBLES, spell)
}

function spell(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
}
