import type { Conflict, SessionInfo } from '../messages/index.ts'
import { BelayError, NothingChangedError, toBelayError } from '../messages/index.ts'
import type { EffectStep, Journal } from '../record/index.ts'
import { asSentence, listOf, quoted } from './wording.ts'

/** Something needs a decision first. Nothing was changed. */
export class RevertConflictError extends BelayError {
  override name = 'RevertConflictError'
  readonly files: string[]

  constructor(files: string[], details: readonly Conflict[] = []) {
    const special = details.filter(({ reason }) => reason !== 'edited')
    const edited = files.filter((file) => !special.some(({ path }) => path === file))
    const reasons = [
      edited.length > 0 ? `Later changes are in the way in ${listOf(edited, 10)}.` : '',
      ...[...new Set(special.map(({ message }) => message))].slice(0, 3),
    ]
    super(
      'revert-conflict',
      ['Nothing was changed.', ...reasons, 'Skip or overwrite those files.'].filter(Boolean).join(' '),
    )
    this.files = files
  }
}

export function previewStale(
  why = 'The files or the session have changed since that preview, or it was of another undo.',
): BelayError {
  const advice = 'Look at a new preview, and try again.'
  return new NothingChangedError('preview-stale', `${why} No file was changed. ${advice}`, `${why} ${advice}`)
}

export function unfinishedUndo({ unfinishedUndo }: SessionInfo): BelayError {
  const message =
    unfinishedUndo?.message ?? 'An undo is half done, and its worktree or its agent cannot be reached from here.'
  return new BelayError('undo-unfinished', message)
}

/** The refusal of an undo whose compensations have no agent to run them. */
export function cannotCompensate(steps: readonly EffectStep[], problem: BelayError): BelayError {
  const tools = listOf([...new Set(steps.map(({ effect }) => effect.name))], 5)
  const message = `Nothing was changed, as the calls of ${tools} can be compensated only by their agent. ${asSentence(problem.message)} Or leave them as they are, with effects set to false.`
  return new BelayError(problem.code, message, { cause: problem })
}

/** What a session says of a journal that could be neither finished nor rolled back. */
export function halfDone(journal: Journal | undefined, why: string): string {
  const advice =
    'Belay keeps trying to finish it, or else to roll it back. Or abandon it, to get a report of where each file stands.'
  return `The ${journal?.why ?? 'undo'} is half done: ${asSentence(why)} ${advice}`
}

/** For a roll-back that had to leave `paths`. */
export function rolledBackInPart(code: string, why: string, paths: readonly string[], cause: unknown): BelayError {
  const left = `All is as it was but for ${listOf(paths, 10)}, which someone changed meanwhile. The trash has what was there before.`
  return new BelayError(code, `${asSentence(why)} ${left}`, { cause })
}

/** Such a process belongs to another user, or is stuck in the kernel. It could write again after the undo. */
export function stillRunning(processes: readonly string[]): BelayError {
  const what = `The turn's background commands were told to end, but ${listOf(processes, 5)} could not be ended.`
  return new BelayError('command-survived', `${what} No file was changed. End what is left, and undo again.`)
}

/** A refusal says that nothing was changed, but the commands that were ended for the undo do not start again. */
export function namingEnded(error: unknown, scripts: readonly string[]): BelayError {
  const refusal = toBelayError(error, 'snapshot-failed')
  const names = listOf(scripts.map(quoted), 3)
  const subject = scripts.length > 1 ? `The background commands ${names} have` : `The background command ${names} has`
  // A front end that words the refusal itself still has to say this.
  const endedNote = `${subject} been ended all the same.`
  const message = `${asSentence(refusal.message)} ${endedNote}`
  // Callers look at a conflict's class and files. Any other error may be shared with other work, and is not edited.
  return refusal instanceof RevertConflictError
    ? Object.assign(refusal, { message, endedNote })
    : Object.assign(new BelayError(refusal.code, message, { cause: error }), { endedNote })
}
