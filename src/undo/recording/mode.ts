import { BelayError, checkOneOf } from '../../messages/index.ts'

/** How commands are recorded. `auto` uses the write log where there is one, and compares trees elsewhere. */
export type Recording = 'auto' | 'log' | 'compare'

let hasSaid = false

/** The given way of recording, or else that of `BELAY_RECORDING`. */
export function recordingOf(given?: string): Recording {
  const name = given === undefined ? 'BELAY_RECORDING' : 'recording'
  return checkOneOf(name, given ?? (process.env.BELAY_RECORDING || 'auto'), ['auto', 'log', 'compare'])
}

/** Under `log`, it throws. Under `auto`, it says once in each process that trees are compared instead. */
export function doWithoutLog(recording: Recording, why: string): void {
  const missing = `There is no write log here, as ${why}.`
  if (recording === 'log')
    throw new BelayError(
      'write-log-unavailable',
      `${missing} Set the recording to auto or compare, to compare trees instead.`,
    )
  const effect = "Commands are recorded by comparing trees, which cannot tell their changes from other people's."
  if (!hasSaid) process.emitWarning(`${missing} ${effect}`, 'BelayWarning')
  hasSaid = true
}
