// Carries out the journal in a session's record. A journal is dropped only once it is wholly applied or wholly rolled back.
import type { AbandonReport } from '../messages/index.ts'
import { BelayError, isGitPath, messageOf, NO_CHANGES, NothingChangedError, toBelayError } from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import type { UndoOperations } from '../snapshot/index.ts'
import { commitJournal, withoutJournal } from './commit.ts'
import { skippedStay } from './effects/plan.ts'
import { stepsLeft, withStepSkipped } from './effects/steps.ts'
import { halfDone, previewStale, rolledBackInPart } from './errors.ts'
import { kindsOf } from './kinds/index.ts'
import { allUnknown } from './operations.ts'
import { boundariesOf, markOf, withSomeFiles } from './plan/boundaries.ts'
import { withoutUnreported } from './unreported.ts'
import { asSentence, listOf } from './wording.ts'

const OUT_OF_REACH =
  'The files could not be reached. Side files named .belay-* or .git.belay-* may be left among them, and lock files in .git.'

export interface JournalOptions {
  operations(): UndoOperations
  /**
   * True after a crash. A path that someone has changed meanwhile is then left and recorded as skipped. Otherwise it has
   * everything rolled back, since the plan that was shown no longer holds.
   */
  isRecovery: boolean
}

/** Applies the journal and records the result. If that fails, it rolls back and throws the failure. */
export async function carryOutJournal(lease: Lease, { operations, isRecovery }: JournalOptions): Promise<void> {
  const { journal } = lease.record
  if (!journal || journal.effects?.areNext) return
  const kinds = kindsOf(operations)
  const skipped: string[] = []
  try {
    for (const kind of kinds) {
      skipped.push(...(await kind.apply(journal)))
      if (skipped.length > 0 && !isRecovery) throw previewStale(`${listOf(skipped, 5)} changed at that very moment.`)
    }
  } catch (error) {
    const left: string[] = []
    await orLeaveUnfinished(lease, error, async () => {
      for (const kind of kinds.toReversed()) {
        const paths = await kind.rollBack(journal, left)
        // A file that was skipped on the way there was never changed. A repository may have been skipped in part.
        left.push(...paths.filter((path) => isGitPath(path) || !skipped.includes(path)))
      }
      for (const kind of kinds) await kind.cleanUp?.(journal)
      await lease.flush((record) => ({ record: withoutJournal(record) }))
    })
    const { code, message } = toBelayError(error, 'snapshot-failed')
    if (left.length > 0) throw rolledBackInPart(code, whyOf(error), left, error)
    if (error instanceof NothingChangedError) throw error
    throw new BelayError(code, `${asSentence(message)} Nothing was changed.`, { cause: error })
  }
  await orLeaveUnfinished(lease, undefined, async () => {
    for (const kind of kinds) await kind.cleanUp?.(journal)
    await commitJournal(lease, journal, skipped, operations)
  })
}

/** Gives up on a journal that cannot be finished. What it has done counts as an undo of those files alone. */
export async function abandonJournal(lease: Lease, operations: () => UndoOperations): Promise<AbandonReport> {
  const { journal, info } = lease.record
  if (!journal) throw new BelayError('nothing-to-abandon', 'The session has no unfinished undo.')
  const { changes, git = [], effects } = journal
  const calls = effects?.steps.map((step) => skippedStay(step).message) ?? []
  if (effects?.areNext) {
    await lease.flush((record) => ({ record: withoutUnreported(stepsLeft(record).reduce(withStepSkipped, record)) }))
    return { files: [], notes: calls }
  }
  // The store or the folder may be what is broken, and abandoning must work all the same.
  const abandon = async (): Promise<AbandonReport> => operations().abandon(changes, git)
  const report = await abandon().catch(() => ({ files: allUnknown(changes, git), notes: [OUT_OF_REACH] }))

  const done = new Set(report.files.flatMap(({ path, state }) => (state === 'done' ? path : [])))
  const undone =
    journal.undone && [journal.undone.before, journal.undone.after].flatMap((paths) => Object.values(paths).flat())
  const notDone = [...[...changes, ...git].map(({ path }) => path), ...(undone ?? [])].filter((path) => !done.has(path))
  const [before, { files: point }] = [boundariesOf(info.revert), boundariesOf(journal.revert)]
  const revert = markOf(point ? withSomeFiles(before, point) : before)
  // As with chosen paths, a later boundary leaves these undone.
  const choices = journal.choices && { ...journal.choices, takenBack: journal.undone?.after ?? {} }
  if (done.size === 0 || journal.why === 'restore') await lease.flush((record) => ({ record: withoutJournal(record) }))
  else {
    const summary = journal.revert
      ? { ...NO_CHANGES, files: [...done].filter((path) => !isGitPath(path)).length }
      : info.summary
    const partial = {
      ...journal,
      revert,
      choices,
      summary,
      repositories: [],
      unreported: undefined,
      effects: undefined,
    }
    await commitJournal(lease, partial, [...new Set(notDone)], operations)
  }
  return calls.length > 0 ? { ...report, notes: [...(report.notes ?? []), ...calls] } : report
}

/** If `work` fails, the journal stays, the session says why, and `undo-unfinished` is thrown. */
async function orLeaveUnfinished(lease: Lease, earlier: unknown, work: () => Promise<void>): Promise<void> {
  try {
    await work()
  } catch (later) {
    const { code } = toBelayError(earlier ?? later, 'snapshot-failed')
    const message = halfDone(lease.record.journal, whyOf(earlier ?? later))
    await lease
      .flush((record) => {
        const journal = record.journal && { ...record.journal, failure: { code, at: Date.now() } }
        return journal && { record: { ...record, journal, info: { ...record.info, unfinishedUndo: { message } } } }
      })
      .catch(() => {})
    throw new BelayError('undo-unfinished', message, { cause: earlier ?? later })
  }
}

/** What went wrong, without any claim that nothing was changed. */
function whyOf(error: unknown): string {
  return error instanceof NothingChangedError ? error.why : messageOf(error)
}
