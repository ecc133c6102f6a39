// A context that comes with one prompt is never stored, so later work on that turn has to be given one again.
import { BelayError } from '../messages/index.ts'
import type { Services } from './services.ts'

export function assertContext({ pool }: Pick<Services, 'pool'>, context: unknown): void {
  if (!pool || context === undefined || context === null) return
  const message =
    "A context is never stored, so it cannot reach a cluster's workers. Use the session's metadata, and the agent function."
  throw new BelayError('invalid-option', message)
}
