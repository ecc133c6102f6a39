// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding them is this file's job
const SEQUENCES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\([0B]/g
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g
/** Characters that take no room. The joiners are left out, since emoji and several scripts need them. */
const INVISIBLES = /[\u00ad\u200b\u200e\u200f\u2028\u2029\u2060-\u2064\ufeff\u{e0000}-\u{e007f}]/gu

/** Text that a terminal can only display: no escape sequence, and no control character but tab and newline. */
export function clean(text: string): string {
  return text.replace(SEQUENCES, '').replace(CONTROLS, '')
}

/** Spells control characters out as JSON does, for text of which nothing may be hidden or lost. */
export function visible(text: string): string {
  return text.replace(CONTROLS, spell)
}

/** As `visible`, and also spells out characters that take no room. For what a person must judge, such as a diff. */
export function revealed(text: string): string {
  return visible(text).replace(INVISIBLES, spell)
}

function spell(character: string): string {
  return character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

/** The clean lines of a program's output that are not blank. Of a line that redraws itself, only the last form. */
export function outputLines(output: string): string[] {
  return output
    .split('\n')
    .map((line) => clean(line.trimEnd().split('\r').at(-1) ?? '').trimEnd())
    .filter(Boolean)
}
