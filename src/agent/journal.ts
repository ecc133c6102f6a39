import type { PathChange } from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'

/**
 * Changes the files as the session's journal says, and then records the revert or unrevert. After a crash it is simply
 * done again. If a file cannot be written, all go back to how they were.
 */
export async function carryOutJournal(lease: Lease, tracker: SnapshotTracker | undefined): Promise<void> {
  const { journal } = lease.record
  if (!journal) return
  const { changes, overwritten, summary } = journal
  let skipped: string[] = []
  try {
    if (tracker && changes.length > 0) ({ skipped } = await tracker.apply(changes))
  } catch (error) {
    await tracker
      ?.apply(changes.map(({ path, before, after }) => ({ path, before: after, after: before })))
      .catch(() => {})
    await lease.flush(({ journal: _, ...record }) => ({ record }))
    throw error
  }
  const allSkipped = [...(journal.revert?.skipped ?? []), ...skipped]
  const revert = journal.revert && { ...journal.revert, ...(allSkipped.length > 0 && { skipped: allSkipped }) }
  const done = changes.filter(({ path }) => !skipped.includes(path))
  await lease.flush(({ journal: _, reverts = [], info: { revert: __, ...info }, ...record }) => ({
    record: {
      ...record,
      info: { ...info, summary, updatedAt: Date.now(), ...(revert && { revert }) },
      ...(revert && { reverts: [...superseded(reverts, done, overwritten), done] }),
    },
  }))
}

/** Where a hand edit made since an earlier revert was overwritten, an unrevert must stop at that edit. */
function superseded(reverts: PathChange[][], latest: PathChange[], overwritten: string[]): PathChange[][] {
  const left = new Map(reverts.flat().map(({ path, after }) => [path, after?.hash]))
  const edited = latest.filter(({ path, before }) => overwritten.includes(path) && left.get(path) !== before?.hash)
  return reverts.map((changes) => changes.filter(({ path }) => !edited.some((change) => change.path === path)))
}
