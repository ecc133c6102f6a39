import type { Run } from '../../agent/index.ts'
import type { PromptInput } from '../../messages/index.ts'
import { BusyError, messageOf, promptMessage } from '../../messages/index.ts'
import type { SessionRecord } from '../../record/index.ts'
import { hasWaiting, TurnRecorder, unlessBusy, withTurn } from '../../record/index.ts'
import { Scope } from '../../scope/index.ts'
import { assertNoRevert } from '../../undo/index.ts'
import { ObservedRun } from '../follow/observed-run.ts'
import type { WhenBusy } from '../prompts/options.ts'
import type { PendingRun } from '../prompts/pending-run.ts'
import { enqueue } from '../prompts/queue.ts'
import type { Services } from '../services.ts'
import type { Pool } from './port.ts'

export interface Submission {
  /** Absent for a compaction. */
  input?: PromptInput
  whenBusy: WhenBusy
  signal?: AbortSignal
}

/** Stores a prompt for a worker to run, and returns a view of that run. */
export async function submitToPool(
  services: Services,
  pool: Pool,
  pending: PendingRun,
  { input, whenBusy, signal }: Submission,
): Promise<Run> {
  const { sessionId, id: runId, messageId, messages } = pending
  const begun = await beginTurn(services, pending, input).catch(unlessBusy)
  const waiting =
    begun || !input || whenBusy === 'reject' ? undefined : await enqueue(services.store, pending, input, whenBusy)
  const record = begun ?? waiting
  if (!record) throw new BusyError(sessionId)
  const run = new ObservedRun(services, {
    sessionId,
    runId,
    messageId,
    messages,
    after: begun ? record.log.start : record.log.last,
  })
  await pool.wake(record.info).catch(async (error: unknown) => {
    run.stop('force', { source: 'shutdown', reason: messageOf(error) })
    await run.result
    throw error
  })
  if (signal) {
    const scope = new Scope({ signal })
    scope.onStop(({ cause }) => run.stop('force', cause))
    void run.result.then(() => scope.close())
  }
  pending.end([])
  const steered = whenBusy === 'steer' && waiting?.turn
  return steered && !steered.stop ? new ObservedRun(services, { sessionId, messages, ...steered }) : run
}

/** Stores the start of a turn and releases the lease, which leaves the turn open for a worker. */
function beginTurn(services: Services, pending: PendingRun, input: PromptInput | undefined): Promise<SessionRecord> {
  const { id: runId, messageId, sessionId, scope } = pending
  return services.leases.hold(sessionId, async (lease) => {
    // Between two turns, the prompts that already wait come first.
    if (hasWaiting(lease.record)) throw new BusyError(sessionId)
    if (input === undefined) assertNoRevert(lease.record.info)
    await services.undoFor(lease.record.info).finalize(lease)
    const message = input === undefined ? undefined : promptMessage(messageId, input)
    lease.beginEnding()
    new TurnRecorder(lease, scope).record({ type: 'run-start', runId, messageId, ...(message && { message }) }, message)
    const pooled = { task: message ? 'turn' : 'compact', crashes: 0 } as const
    // A stop that came before the prompt was stored is stored with it, so that no worker starts the turn.
    const stop = scope.stopped && { mode: scope.stopped.mode, cause: scope.stopped.cause }
    lease.edit((record) => withTurn(record, () => ({ pooled, stop })))
    await lease.release()
    return lease.record
  })
}
