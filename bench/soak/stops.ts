// Draws whether, when and how a turn is stopped.
import type { Run, RunEvent } from 'belay-agent'
import type { Session } from 'belay-agent/session'
import type { Dice } from './dice.ts'

export interface StopOptions {
  /** The chance of a stop, in percent. */
  stops: number
  /** About how long a call takes. A stop comes up to this long after the event that sets it off. */
  callMs: number
  /** Whether some of the store's writes fail during the turn. */
  flaky?: boolean
  /** The stop waits for this. */
  beforeStop?(): Promise<void>
}

/** Returns a function that reads all events of a run, and stops the run as drawn. */
export function drawStop(
  { random, log }: { random: Dice; log(step: string): void },
  session: Session,
  { stops, callMs, flaky, beforeStop }: StopOptions,
): (run: Run) => Promise<RunEvent[]> {
  const isStopped = random.percent(stops)
  // Counting from events, and not from the prompt, reaches every phase of a turn however slow the machine is.
  const trigger = random.pick(['event', 'tool-start'] as const)
  const nth = 1 + random.below(trigger === 'event' ? 25 : 3)
  const delayMs = random.percent(35) ? 0 : 1 + random.below(callMs)
  const mode = random.pick(['graceful', 'auto', 'force', 'force'] as const)
  const isRepeated = random.percent(20)
  // `session.stop` writes to the store, so it would reject on an injected fault.
  const isThroughSession = random.percent(30) && !flaky
  if (isStopped) log(`  to be stopped ${delayMs} ms after ${trigger} ${nth}: ${mode}${isRepeated ? ', twice' : ''}`)

  return async (run) => {
    const stop = async (): Promise<void> => {
      if (beforeStop) await beforeStop()
      const stopped = isThroughSession ? session.stop(mode) : run.stop(mode)
      if (isRepeated) run.stop()
      await stopped
    }
    const events: RunEvent[] = []
    let left = isStopped ? nth : Number.POSITIVE_INFINITY
    let timer: NodeJS.Timeout | undefined
    let stopping: Promise<void> | undefined
    for await (const event of run) {
      events.push(event)
      if ((trigger !== 'event' && event.type !== trigger) || --left !== 0) continue
      if (delayMs === 0) stopping = stop()
      else timer = setTimeout(() => (stopping = stop()), delayMs)
    }
    clearTimeout(timer)
    await stopping
    return events
  }
}
