import { STATUS_CODES } from 'node:http'
import type { Context } from 'hono'
import type { ContentfulStatusCode } from 'hono/utils/http-status'
import { BelayError, stringAt } from '../messages/index.ts'
import { RevertConflictError } from '../undo/index.ts'

const CODES: Record<number, string[]> = {
  400: ['invalid-input', 'invalid-worktree', 'invalid-path', 'invalid-answer'],
  401: ['unauthorized'],
  403: ['forbidden-host', 'forbidden-origin', 'outside-root', 'forbidden-command'],
  404: [
    'route-not-found',
    'session-not-found',
    'message-not-found',
    'part-not-found',
    'request-not-found',
    'trash-not-found',
    'unknown-command',
  ],
  409: [
    'busy',
    'prompt-withdrawn',
    'context-required',
    'revert-conflict',
    'revert-pending',
    'worktree-missing',
    'snapshot-missing',
    'not-bound',
    'preview-stale',
    'undo-unfinished',
    'undo-incomplete',
    'nothing-to-abandon',
    'nothing-to-resume',
    'no-agent',
    'no-shell',
    'report-lost',
    'snapshot-busy',
    'command-survived',
    'git-busy',
    'git-blocked',
    'snapshot-damaged',
    'unsupported',
    'write-log-unavailable',
  ],
  413: ['body-too-large'],
  429: ['queue-full', 'too-many-runs', 'too-many-streams', 'too-many-commands'],
  // An undo or a command that the machine could not carry out, as on a full disk. Its message says why.
  500: ['snapshot-failed', 'git-failed', 'git-missing', 'spawn-failed', 'sandbox-unavailable', 'command-not-stopped'],
  // The model's failures. A request to compact can end in one, because it waits for the summary.
  502: [
    'model-auth',
    'model-not-found',
    'quota-exceeded',
    'context-overflow',
    'model-rejected',
    'model-error',
    'rate-limited',
    'model-unavailable',
    'model-unreachable',
    'stream-truncated',
    'stream-malformed',
    'reply-failed',
    'stream-stalled',
    'fetch-timeout',
    'reply-too-long',
    'empty-summary',
    'incomplete-summary',
    // A workspace that answers, but not as it should. Trying again does not help.
    'workspace-protocol',
    'workspace-version',
  ],
  503: [
    'runtime-closed',
    'not-resumed',
    'store-closed',
    'snapshot-closed',
    'page-missing',
    'no-worker',
    'temporal-failed',
    'workspace-unreachable',
  ],
}
const STATUSES = new Map(Object.entries(CODES).flatMap(([status, codes]) => codes.map((code) => [code, +status])))

/** An error as `application/problem+json`. The message of an unexpected error is logged, not sent. */
export function problem(error: unknown, c: Context): Response {
  const { code, message: detail } =
    error instanceof BelayError ? error : { code: 'internal', message: 'The server failed. Its log says why.' }
  const status = STATUSES.get(code) ?? 500
  if (status === 500) console.error(error)
  const files = error instanceof RevertConflictError ? error.files : undefined
  const endedNote = stringAt(error, 'endedNote')
  const headers = {
    'Content-Type': 'application/problem+json',
    ...(status === 401 && { 'WWW-Authenticate': 'Bearer' }),
    ...((status === 429 || status === 503) && { 'Retry-After': '1' }),
  }
  return c.json(
    { title: STATUS_CODES[status], status, code, detail, files, endedNote },
    status as ContentfulStatusCode,
    headers,
  )
}
