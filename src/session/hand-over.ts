import { Recorder, userMessage } from '../agent/index.ts'
import { BusyError, type PromptInput } from '../messages/index.ts'
import { type SessionRecord, storeUnder, withTurn } from '../record/index.ts'
import { hasWaiting } from './occupancy.ts'
import { assertNoRevert } from './revert-cleanup.ts'
import type { Services } from './services.ts'
import type { Ticket } from './ticket.ts'

/** Stores the start of a turn, and leaves the rest to a worker. Without input, it is a compaction. */
export function handOver(services: Services, ticket: Ticket, input: PromptInput | undefined): Promise<SessionRecord> {
  const { id: runId, messageId, sessionId } = ticket
  return services.occupancy.exclusive(sessionId, async (lease) => {
    // Between two turns, what waits comes first.
    if (hasWaiting(lease.record)) throw new BusyError(sessionId)
    if (input === undefined) assertNoRevert(lease.record.info)
    await services.undoFor(lease.record.info).revertRuntime.cleanup({ sessionId }, storeUnder(lease))
    const message = input === undefined ? undefined : userMessage(messageId, input)
    lease.beginEnding()
    new Recorder(lease, ticket.scope).note(
      { type: 'run-start', runId, messageId, ...(message && { message }) },
      message,
    )
    const pooled = { task: message ? 'turn' : 'compact', crashes: 0 } as const
    // A stop that came before the prompt was stored holds from its first instant.
    const stop = ticket.scope.stopped && { mode: ticket.scope.stopped.mode, cause: ticket.scope.stopped.cause }
    lease.edit((record) => withTurn(record, () => ({ pooled, stop })))
    await lease.release()
    return lease.record
  })
}
