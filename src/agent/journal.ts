import type { Lease } from './lease.ts'
import type { SnapshotTracker } from './snapshots.ts'

/**
 * Changes the files as the session's journal says, and then records the revert or unrevert. After a crash it is simply
 * done again. If a file cannot be written, all go back to how they were.
 */
export async function carryOutJournal(lease: Lease, tracker: SnapshotTracker | undefined): Promise<void> {
  const { journal } = lease.record
  if (!journal) return
  const { changes, revert, summary } = journal
  try {
    if (changes.length > 0) await tracker?.apply(changes)
  } catch (error) {
    await tracker
      ?.apply(changes.map(({ path, before, after }) => ({ path, before: after, after: before })))
      .catch(() => {})
    await lease.flush(({ journal: _, ...record }) => ({ record }))
    throw error
  }
  await lease.flush(({ journal: _, reverts = [], info: { revert: __, ...info }, ...record }) => ({
    record: {
      ...record,
      info: { ...info, summary, updatedAt: Date.now(), ...(revert && { revert }) },
      ...(revert && { reverts: [...reverts, changes] }),
    },
  }))
}
