import type { Message } from '../../messages/index.ts'
import type { Change, LoggedEvent, SessionQuery, SessionStore } from '../../record/index.ts'

/** Each is given an empty store. The keys are the names of the cases. */
export type Checks = Record<string, (store: SessionStore) => Promise<void>>

/** Text that databases are known to cut, change or confuse with each other. */
export const AWKWARD: readonly string[] = [
  'a',
  'A',
  'a ',
  'a\0',
  'a\0b',
  'a\\u0000',
  '\ud800',
  '\udc00',
  '\ufffd',
  '🧗',
  '🪢',
  `'";--%_`,
]

export function message(id: string, text = id): Message {
  return { id, role: 'user', createdAt: 1, parts: [{ id: 'part', type: 'text', text }] }
}

export function event(id: number, text = '', offset = 0): LoggedEvent {
  return { id, type: 'text-delta', runId: 'run', messageId: 'message', partId: 'part', offset, text }
}

/** Writes to the session `s`, and leaves its record as it is. */
export function write(store: SessionStore, change: Omit<Change, 'record'> = {}): Promise<unknown> {
  return store.update('s', (record) => ({ record, ...change }))
}

export async function listed(store: SessionStore, query?: SessionQuery): Promise<string[]> {
  return (await store.list(query)).records.map(({ info }) => info.id)
}
