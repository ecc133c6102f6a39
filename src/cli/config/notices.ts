// How text from a project's files reaches the terminal.

/** Characters that a terminal would obey, leave out, or show as an ordinary space. */
const UNSEEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu

const said = new Set<string>()

/** One line in which every character can be seen. */
export function inert(text: string): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`
  return text.replace(UNSEEN, (character) => character.split('').map(escaped).join(''))
}

/** A value as JSON in which every character can be seen. */
export function literal(value: unknown): string {
  return inert(JSON.stringify(value))
}

/** Prints a line on standard error. A server comes upon the same thing at every turn, and says it only once. */
export function sayOnce(message: string): void {
  if (!said.has(message)) console.error(`belay: ${inert(message)}`)
  said.add(message)
}
