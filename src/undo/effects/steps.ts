// How the record changes as a journal's compensations are done, fail or are skipped.
import type { EffectStep, SessionRecord } from '../../record/index.ts'
import { withoutJournal } from '../commit.ts'
import { asSentence } from '../wording.ts'
import { skippedStay } from './plan.ts'
import { isUndone, stateOf, withStates } from './states.ts'

/** The compensations that are left, once the journal's files are done. */
export function stepsLeft({ journal }: SessionRecord): EffectStep[] {
  return journal?.effects?.areNext ? journal.effects.steps : []
}

export function nextStep(record: SessionRecord): EffectStep | undefined {
  return stepsLeft(record)[0]
}

/** Whether compensations are running, or are to run as soon as a process with the agent takes the session. */
export function awaitsCompensation(record: SessionRecord): boolean {
  return nextStep(record) !== undefined && !record.journal?.failure
}

/** The journal goes with its last step. */
export function withoutStep(record: SessionRecord, effectId: string): SessionRecord {
  const { journal } = record
  if (!journal?.effects) return record
  const { steps, epoch } = journal.effects
  const left = steps.filter(({ effect }) => effect.id !== effectId)
  if (left.length === 0) return withoutJournal(record)
  const { failure: _, ...rest } = journal
  return { ...withoutJournal(record), journal: { ...rest, effects: { steps: left, epoch, areNext: true } } }
}

/** For an attempt that someone has asked for: earlier failures, crashes and stops no longer count. */
export function withNewAttempt(record: SessionRecord): SessionRecord {
  if (!record.journal) return record
  const { failure: _, ...journal } = record.journal
  const effects = { steps: stepsLeft(record), epoch: record.epoch, areNext: true as const }
  return { ...withoutJournal(record), journal: { ...journal, effects } }
}

export function withFailure(record: SessionRecord, code: string, why: string): SessionRecord {
  const { journal, info } = record
  const [step, ...later] = stepsLeft(record)
  if (!journal || !step) return record
  const { callId, name, label } = step.effect
  const message = [
    `The ${journal.why} stopped at the call ${label}, which is not known to be ${isUndone(step) ? 'taken back' : 'made again'}: ${asSentence(why)}`,
    ...(later.length > 0 ? [`${later.length} more ${later.length > 1 ? 'calls wait' : 'call waits'} behind it.`] : []),
    'Retry it, skip it, or abandon the rest.',
  ].join(' ')
  const unfinishedUndo = { message, call: { callId, name } }
  return { ...record, journal: { ...journal, failure: { code, at: Date.now() } }, info: { ...info, unfinishedUndo } }
}

/** Gives up on a step. The effect counts as it was, and the stored report says so. */
export function withStepSkipped(record: SessionRecord, step: EffectStep): SessionRecord {
  const { effect } = step
  const state = stateOf(record, effect)
  const { unreported, effects } = record
  if (isUndone(state) === isUndone(step) || !unreported) return withoutStep(record, effect.id)
  const { report } = unreported
  // The steps that are left are the last of the report's effects.
  const at = report.effects.length - stepsLeft(record).length
  const corrected = {
    ...report,
    complete: false,
    effects: report.effects.toSpliced(at, 1),
    stays: [skippedStay(step), ...report.stays],
  }
  const marked = isUndone(step) ? withStates(record, { ...effects, [effect.id]: { ...state, pending: true } }) : record
  return withoutStep({ ...marked, unreported: { ...unreported, report: corrected } }, effect.id)
}
