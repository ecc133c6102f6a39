import type { Conflict, SessionInfo } from '../messages/index.ts'
import { BelayError, NothingChangedError } from '../messages/index.ts'
import type { EffectStep, Journal } from '../record/index.ts'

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

export function asSentence(text: string): string {
  return /[.?]$/.test(text) ? text : `${text}.`
}

/** Names the first `most` items, and counts the rest. */
export function listOf(items: readonly string[], most: number): string {
  return items.slice(0, most).join(', ') + (items.length > most ? ` and ${items.length - most} more` : '')
}
