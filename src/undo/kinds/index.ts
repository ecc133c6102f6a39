import type { SnapshotTracker } from '../../snapshot/index.ts'
import type { FilesStep } from './files.ts'
import { fileChanges } from './files.ts'
import type { ChangeKind } from './kind.ts'

/** The steps of every kind. Each kind reads only its own fields. */
export type Steps = FilesStep

/** The kinds of change, in the order in which an undo makes them. */
export function kindsOf(tracker: () => SnapshotTracker): ChangeKind<Steps>[] {
  return [fileChanges(tracker)]
}
