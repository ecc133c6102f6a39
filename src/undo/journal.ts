import type { PathChange } from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import type { Steps } from './kinds/index.ts'
import type { ChangeKind } from './kinds/kind.ts'

/**
 * Makes the changes in the session's journal, and then records the revert or unrevert. After a crash it is simply
 * called again. If a change cannot be made, all are rolled back.
 */
export async function carryOutJournal(lease: Lease, kinds: readonly ChangeKind<Steps>[]): Promise<void> {
  const { journal } = lease.record
  if (!journal) return
  const { changes, overwritten, summary } = journal
  const skipped: string[] = []
  try {
    for (const kind of kinds) skipped.push(...(await kind.apply(journal)).skipped)
  } catch (error) {
    for (const kind of kinds.toReversed()) await kind.rollBack(journal).catch(() => {})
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
