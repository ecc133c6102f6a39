import { Context } from '@temporalio/activity'
import type { TurnWorker } from '../../session/index.ts'
import type { Relay } from '../../store/postgres/index.ts'
import { runFileJob } from './files.ts'

export const HEARTBEAT_MS = 1_000

export interface Activities {
  runNext(sessionId: string): Promise<'idle' | 'again'>
  forceStop(sessionId: string): Promise<void>
  runFileJob(jobId: string): Promise<void>
}

export function activitiesOf<AgentContext>(turns: TurnWorker<AgentContext>, relay: Relay): Activities {
  return {
    async runNext(sessionId) {
      const context = Context.current()
      const { cancellationSignal } = context
      // A cancellation is only a hint to reread the record, which says whether and how to stop. A failed read is
      // reported to the run, so it is ignored here.
      const recheck = (): void => void turns.recheck(sessionId).catch(() => {})
      cancellationSignal.addEventListener('abort', recheck)
      const beat = setInterval(() => {
        context.heartbeat()
        // An activity is cancelled only once, and a stronger stop may follow.
        if (cancellationSignal.aborted) recheck()
      }, HEARTBEAT_MS)
      return turns.runNext(sessionId).finally(() => clearInterval(beat))
    },
    forceStop: (sessionId) =>
      turns.forceStop(sessionId, 'its workflow was cancelled').catch((error: { code?: string }) => {
        if (error.code !== 'session-not-found') throw error
      }),
    runFileJob: (jobId) => runFileJob(relay, turns, jobId),
  }
}
