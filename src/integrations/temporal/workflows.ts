// Runs in Temporal's sandbox. Only ids pass through here, so a history holds nothing of a conversation.
import {
  CancellationScope,
  continueAsNew,
  defineSignal,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow'
import type { Activities } from './activities.ts'

const retry = { initialInterval: '100ms', maximumInterval: '5s' } as const

const { runNext } = proxyActivities<Activities>({
  // A turn may wait for an approval for any length of time.
  startToCloseTimeout: '365 days',
  // Short, as a false alarm does no harm: the next attempt waits for the lease.
  heartbeatTimeout: '5s',
  cancellationType: 'WAIT_CANCELLATION_COMPLETED',
  retry,
})

// Local activities have slots of their own, so these never wait behind turns.
const { forceStop, runFileJob } = proxyLocalActivities<Activities>({ startToCloseTimeout: '1 hour', retry })

/** Has a worker run the session's turns until it is idle. Cancelling it forces a stop. */
export async function belaySession(sessionId: string): Promise<void> {
  let hasWork = true
  let attempt: CancellationScope | undefined
  let stopping: Promise<void> | undefined
  const wake = (): void => {
    hasWork = true
  }
  setHandler(defineSignal('wake'), wake)
  setHandler(defineSignal('nudge'), () => attempt?.cancel())
  const whole = CancellationScope.current()
  whole.cancelRequested.catch(() => {
    stopping = CancellationScope.nonCancellable(() => forceStop(sessionId)).then(() => {
      attempt?.cancel()
      wake()
    })
  })

  // Run until the session is idle even after a cancellation, because a prompt may have come after the stop.
  await CancellationScope.nonCancellable(async () => {
    while (hasWork) {
      hasWork = false
      attempt = new CancellationScope()
      // It fails only where a nudge has ended its retries.
      if ((await attempt.run(() => runNext(sessionId)).catch(() => 'again')) === 'again') wake()
      await stopping
      if (hasWork && workflowInfo().continueAsNewSuggested) await continueAsNew<typeof belaySession>(sessionId)
    }
  })
  if (stopping) await whole.cancelRequested
}

/** Does one job on a worktree, where it is. The job and its answer are in Postgres. */
export function belayFiles(jobId: string): Promise<void> {
  return runFileJob(jobId)
}
