import { createHash } from 'node:crypto'
import { hasCode } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import type { Caller } from '../caller.ts'
import * as schemas from './schemas.ts'

export const requestKey = schemas.id
  .optional()
  .describe('Any random text. Repeating the request with the same key gives the same session')

/**
 * Makes a request that creates a session safe to repeat. The session's id is a hash of the request and its sender, so
 * every server finds the same one, and no caller can choose the id of someone else's session.
 */
export async function createOnce<Request extends { key?: string }>(
  runtime: Runtime,
  caller: Caller,
  request: Request,
  create: (id?: string) => Promise<Session>,
): Promise<Session> {
  if (request.key === undefined) return create()
  const hash = createHash('sha256').update(JSON.stringify([caller.metadata, caller.root, request]))
  const id = `ses_${hash.digest('hex').slice(0, 32)}`
  return runtime
    .openSession(id)
    .catch((error: unknown) => (hasCode(error, 'session-not-found') ? create(id) : Promise.reject(error)))
    .catch((error: unknown) => (hasCode(error, 'session-exists') ? runtime.openSession(id) : Promise.reject(error)))
}
