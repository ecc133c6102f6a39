import { BelayError } from '../messages/index.ts'
import type { SessionQuery, SessionRecord } from '../record/index.ts'

/** A place in the list of sessions, which is sorted by these two, descending. */
export type Position = [updatedAt: number, id: string]

export interface Page {
  records: SessionRecord[]
  cursor?: string
}

export function pageBounds({ limit = 100, cursor }: SessionQuery): { limit: number; before?: Position } {
  if (!Number.isSafeInteger(limit) || limit < 1) {
    throw new BelayError('invalid-input', `limit must be a whole number above 0, not ${String(limit)}.`)
  }
  return cursor === undefined ? { limit } : { limit, before: parseCursor(cursor) }
}

/** `records` has more than `limit` if there is a next page. */
export function toPage(records: SessionRecord[], limit: number): Page {
  const last = records.length > limit ? records[limit - 1] : undefined
  if (!last) return { records }
  const position: Position = [last.info.updatedAt, last.info.id]
  return { records: records.slice(0, limit), cursor: Buffer.from(JSON.stringify(position)).toString('base64url') }
}

function parseCursor(cursor: string): Position {
  try {
    const [updatedAt, id] = JSON.parse(Buffer.from(cursor, 'base64url').toString())
    if (Number.isFinite(updatedAt) && typeof id === 'string') return [updatedAt, id]
  } catch {}
  throw new BelayError('invalid-input', 'The cursor is not one that a list of sessions gave. Start again without it.')
}

/** JSON that is the same for equal values, whatever the order of their keys. */
export function canonical(value: unknown): string | undefined {
  return JSON.stringify(value, (_, inner: unknown) =>
    typeof inner === 'object' && inner !== null && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner,
  )
}
