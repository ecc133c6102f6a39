// Records in the session what a journal has done.
import type { Heads, RevertedChange, UndonePaths } from '../messages/index.ts'
import type { Journal, Lease, PendingUndo, SessionRecord } from '../record/index.ts'
import { MessageReader } from '../record/index.ts'
import type { UndoOperations } from '../snapshot/index.ts'
import { settled, withStates } from './effects/states.ts'
import { marksBetween, tellRelatives, withMarks } from './marks.ts'
import { versionsPassedOver } from './plan/passed-over.ts'
import { withPathsAsBefore } from './plan/plan.ts'
import { messagesOfUndo } from './plan/reach.ts'
import { withoutUnreported, withSkipped } from './unreported.ts'

/**
 * Replaces the journal by its result, in one write. Only its compensations stay in it, since they are still to run. The
 * paths in `skipped` were not changed.
 */
export async function commitJournal(
  lease: Lease,
  journal: Journal,
  skipped: readonly string[],
  operations: () => UndoOperations,
): Promise<void> {
  if (journal.why === 'restore') return void (await lease.flush((record) => ({ record: withoutJournal(record) })))
  const { summary, repositories = [], gitStays = [] } = journal
  const undone = journal.undone && withPathsAsBefore(journal.undone, skipped)
  const allSkipped = [...new Set([...(journal.revert?.skipped ?? []), ...skipped])]
  const revert = journal.revert && { ...journal.revert, ...(allSkipped.length > 0 && { skipped: allSkipped }) }
  const heads = revert && repositories.length > 0 ? await operations().headsOf(repositories) : {}
  // These come first, as they can be repeated after a crash, while the journal is still there.
  if (journal.why === 'undo') await trashPassedOver(lease, journal, operations)
  if (journal.undone && undone) await tellRelatives(lease, journal.undone.before, undone)

  const unreported = journal.unreported && withSkipped(journal.unreported, skipped)
  const committed = (stored: SessionRecord): SessionRecord => {
    const {
      reverts = [],
      pendingUndo,
      info: { revert: _, ...info },
      ...record
    } = { ...withoutUnreported(withoutJournal(stored)), ...(unreported && { unreported }) }
    const updated = { ...info, summary, updatedAt: Date.now() }
    // What a redo has had to leave undone is undone for good.
    if (!revert)
      return withStates(
        withMarks({ ...record, info: updated }, marksBetween({}, undone ?? {})),
        settled(record.effects),
      )
    const git = [...(pendingUndo?.git ?? []), ...(journal.git ?? []).filter(({ path }) => !skipped.includes(path))]
    const choices = journal.choices ?? pendingUndo?.choices
    const pending = { git, gitStays, heads: headsAfter(pendingUndo, journal, heads), ...(choices && { choices }) }
    return {
      ...record,
      info: { ...updated, revert },
      reverts: revertsAfter(reverts, journal, skipped),
      ...(undone && { pendingUndo: { undone, ...pending } }),
    }
  }
  const { id, why, effects } = journal
  const rest: Journal | undefined = effects && {
    id,
    why,
    summary,
    changes: [],
    overwritten: [],
    effects: { ...effects, areNext: true },
  }
  await lease.flush((stored) => ({ record: { ...committed(stored), ...(rest && { journal: rest }) } }))
  // After a redo, the content that was kept for it can go. That only frees disk, and a session may have no worktree.
  if (!revert)
    await Promise.resolve()
      .then(() => operations().dropPlans())
      .catch(() => {})
}

async function trashPassedOver(lease: Lease, journal: Journal, operations: () => UndoOperations): Promise<void> {
  const reader = new MessageReader(lease.store, lease.sessionId)
  const changes = versionsPassedOver(await messagesOfUndo(reader, journal.revert, journal.undone?.after), journal)
  const { id } = journal
  if (id && changes.length > 0) await operations().addToTrash({ id, why: 'undo', passedOver: true, changes, git: [] })
}

/**
 * The branch on which a redo will expect each repository. That is the one on which the first pending undo was made,
 * unless this journal has itself changed the repository.
 */
function headsAfter(pending: PendingUndo | undefined, { git = [] }: Journal, now: Heads): Heads {
  const kept = Object.entries(pending?.heads ?? {}).filter(
    ([repository]) => !git.some(({ path }) => path === repository),
  )
  return { ...now, ...Object.fromEntries(kept) }
}

export function withoutJournal({
  journal: _,
  info: { unfinishedUndo: __, ...info },
  ...record
}: SessionRecord): SessionRecord {
  return { ...record, info }
}

/** All that the pending revert has done to files, once a journal is applied. */
export function revertsAfter(
  reverts: readonly RevertedChange[][],
  { changes, overwritten, undone }: Pick<Journal, 'changes' | 'overwritten' | 'undone'>,
  skipped: readonly string[] = [],
): RevertedChange[][] {
  const [notDone, lost] = [new Set(skipped), new Set(overwritten)]
  const done = changes.filter(({ path }) => !notDone.has(path))
  const asLeft = new Map(reverts.flat().map(({ path, after }) => [path, after?.hash]))
  // Where a hand edit made since an earlier undo is overwritten, a redo must be able to stop at that edit.
  const edited = new Set(
    done.flatMap(({ path, before }) => (lost.has(path) && asLeft.get(path) !== before?.hash ? path : [])),
  )
  const earlier = reverts.map((list) =>
    list.map((change): RevertedChange => (edited.has(change.path) ? { ...change, superseded: true } : change)),
  )

  // A path that has all of the agent's changes again has nothing left to redo.
  const pathsIn = (paths: UndonePaths = {}): Set<string> => new Set(Object.values(paths).flat())
  const [was, is] = [pathsIn(undone?.before), pathsIn(undone?.after)]
  const isSettled = (path: string): boolean => was.has(path) && !is.has(path) && !lost.has(path) && !notDone.has(path)
  return [...earlier, done].map((list) => list.filter(({ path }) => !isSettled(path))).filter((list) => list.length > 0)
}
