// Pieces of the sentences in reports, notices and errors.

/** Adds a full stop, unless the text ends as a sentence does. */
export function asSentence(text: string): string {
  return /[.?]$/.test(text) ? text : `${text}.`
}

/** Names the first `most` items, and counts the rest. */
export function listOf(items: readonly string[], most: number): string {
  return items.slice(0, most).join(', ') + (items.length > most ? ` and ${items.length - most} more` : '')
}

/** A command in quotes, cut short if it is long. */
export function quoted(command: string): string {
  return JSON.stringify(command.length > 80 ? `${command.slice(0, 80)}…` : command)
}
