// Keeps out of a program's patches what an undo wrote. A comparison sees that, and so does the log if the program ran the undo.
import type { CallChanges, Entry, PathChange } from '../../messages/index.ts'
import type { Accounted, Journal, Lease, SessionRecord } from '../../record/index.ts'
import { withProgram } from './record.ts'

/**
 * Notes each journal that is stored under this lease. The note goes with the next write, which is at the latest the one
 * that removes the journal. So after a crash, one of the two is there.
 */
export function accountForUndos(lease: Lease): void {
  let noted: Journal | undefined
  const note = ({ journal }: SessionRecord): void => {
    if (!journal || (noted && noted.id === journal.id)) return
    noted = journal
    lease.edit((record) => withProgram(record, { accounted: withJournal(record.program?.accounted, journal) }))
  }
  note(lease.record)
  lease.watch(note)
}

function withJournal(earlier: Accounted | undefined, { changes, git = [] }: Journal): Accounted {
  const files = new Map([...(earlier?.files ?? []), ...changes].map(({ path, after }) => [path, { path, after }]))
  const repositories = new Set([...(earlier?.git ?? []), ...git.map(({ path }) => path)])
  return { files: [...files.values()], git: [...repositories] }
}

/** The patches, with the first change to each accounted path beginning where that account ends. */
export function withoutAccounted(patches: readonly CallChanges[], accounted: Accounted | undefined): CallChanges[] {
  if (!accounted) return [...patches]
  const starts = new Map(accounted.files.map(({ path, after }) => [path, after]))
  const rebased = (change: PathChange): PathChange[] => {
    const { before: _, ...rest } = change
    const before = starts.get(change.path)
    if (!starts.delete(change.path)) return [change]
    return isSame(before, change.after) ? [] : [{ ...rest, ...(before && { before }) }]
  }
  return patches.map(({ changes, outside, git, ...patch }) => ({
    ...patch,
    changes: changes.flatMap(rebased),
    ...(outside && { outside: outside.flatMap(rebased) }),
    ...(git && { git: git.filter(({ path }) => !accounted.git.includes(path)) }),
  }))
}

function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  return a?.mode === b?.mode && a?.hash === b?.hash
}
