// The content of an ignored file stays out of messages, diffs, reports and the model's requests.
import assert from 'node:assert/strict'
import type { History } from './history.ts'
import { contentOf, linesOf, type State } from './state.ts'
import { SECRET } from './template.ts'

const holdsSecret = (value?: string) => linesOf(value).includes(SECRET)

/** The files that hold the secret, other than an ignored `.env`. */
function openCopies(state: State): string[] {
  const isIgnored = (slot: string) => slot === '.env' && linesOf(state.get('.gitignore')).includes('.env')
  return [...state.keys()].filter((slot) => holdsSecret(state.get(slot)) && !isIgnored(slot))
}

/**
 * Whether the promise no longer applies. It covers ignored files, and what a call moved or copied whole from them. So it
 * ends when a file tool of the agent works on the content, or when a person makes or edits a copy that is not ignored.
 */
function isReleased({ first, events }: History): boolean {
  return events.some(({ actor, changes, state }, index) => {
    const edited = changes.filter(({ before, after }) => holdsSecret(before) || holdsSecret(after))
    if (actor.kind === 'agent' && actor.declared && edited.length > 0) return true
    if (actor.kind !== 'person') return false
    const earlier = openCopies(events[index - 1]?.state ?? first)
    const isRewritten = (path: string) =>
      edited.some(({ slot, before, after }) => slot === path && contentOf(before) !== contentOf(after))
    return openCopies(state).some((path) => !earlier.includes(path) || isRewritten(path))
  })
}

export function checkSecrecy(history: History, where: string, shown: unknown): void {
  assert(!JSON.stringify(shown).includes(SECRET) || isReleased(history), `The secret is shown in ${where}.`)
}
