import { clean } from '../../terminal/index.ts'
import type { ChatControls } from '../controls.ts'
import { COMMANDS } from '../slash.ts'
import type { Suggestions } from './suggestion.ts'

/** The commands, or the fixed words of a command, that begin with the end of `line`. */
export function commandSuggestions(
  line: string,
  chat: Pick<ChatControls, 'model' | 'background'>,
): Suggestions | undefined {
  const [, name, rest] = /^(\/[a-z]*)(?: +(.*))?$/.exec(line) ?? []
  if (name === undefined) return undefined
  if (rest === undefined) {
    const items = Object.entries(COMMANDS)
      .filter(([each]) => each.startsWith(name))
      .map(([each, { about, argument = '' }]) => ({ text: `${each} `, label: `${each} ${argument}`, detail: about }))
    return { typed: name, items, takesEnter: !(name in COMMANDS) }
  }
  const words = COMMANDS[name]?.words?.(chat) ?? []
  const last = rest.split(' ')
  // A word may be a flag with its value.
  for (const typed of [last.slice(-2).join(' '), last.at(-1) ?? '']) {
    const items = words
      .filter((word) => word.startsWith(typed))
      .map((word) => ({ text: `${word} `, label: clean(word) }))
    // Most commands take one such word, so after it the menu waits for a letter.
    if (items.length > 0 && (typed || !rest)) return { typed, items, takesEnter: false }
  }
  return undefined
}
