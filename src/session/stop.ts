import { type Cause, checkOneOf, type PromptInput, STOP_MODES, type StopMode } from '../messages/index.ts'
import { requestStop } from './control.ts'
import type { SessionParts } from './parts.ts'

export interface StopOptions {
  cause?: Cause
  /** With `false`, resolves as soon as the stop is on record. */
  wait?: boolean
  /** Leaves the waiting prompts in the session, as `unsent`, until `removeWaiting` or a later stop takes them. */
  keepUnsent?: boolean
  /** With `false`, a second `auto` does not force, so the stop is safe to repeat when its answer was lost. */
  escalate?: boolean
}

/** Stops this process's runs at once, and any other process's through the record. */
export async function stopSession(
  { store, turns, prompts, programs, records, pool, lifetime }: SessionParts,
  id: string,
  mode: StopMode,
  { cause = { source: 'user' }, wait = true, keepUnsent = false, escalate = true }: StopOptions,
): Promise<{ unsent: PromptInput[] }> {
  checkOneOf('A stop mode', mode, STOP_MODES)
  // A run takes a second `auto` as `force`. So without `escalate`, it gets its `auto` from the record.
  const alreadyStopped = turns.stopLocalRuns(id, mode === 'auto' && !escalate ? 'graceful' : mode, cause)
  const local = turns.of(id)
  const { unsent, runId, info, isParked, isUndoing } = await prompts.inOrder(id, () =>
    requestStop(store, id, { mode, cause, alreadyStopped, keepUnsent, escalate }),
  )
  if (runId) pool?.nudge(info)
  // No run is there to see the stop of a parked turn. Reading the session ends it.
  // The same goes for compensations that no worker has taken yet.
  if (isParked || isUndoing) await records.read(id)
  if (info.program !== undefined) await programs.stop(id, mode, { cause, wait, escalate })
  if (wait) {
    await Promise.all(local.map(({ result }) => result))
    await records.until(id, lifetime, ({ turn, lease }) => (turn ? turn.runId !== runId : !lease))
  }
  return { unsent: unsent.map(({ input }) => input) }
}
