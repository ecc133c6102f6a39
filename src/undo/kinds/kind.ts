import type { OnConflict, PatchPart, RevertPreview } from '../../messages/index.ts'
import type { SessionRecord } from '../../record/index.ts'

/** What an undo is to take back: the pending revert, if there is one, and then `patches`. */
export interface UndoRequest {
  /** Oldest first. */
  patches: readonly PatchPart[]
  record: SessionRecord
  onConflict: OnConflict | undefined
}

/** One kind of thing that undo takes back, such as files. `Step` is its part of the journal, and is plain JSON. */
export interface ChangeKind<Step> {
  /** Works out the step and its part of the report. It changes nothing. */
  plan(request: UndoRequest): Promise<{ step: Step; report: Partial<RevertPreview> }>
  /** Makes the changes. After a crash it is called again, and must finish them. Returns the paths that it left alone. */
  apply(step: Step): Promise<{ skipped: string[] }>
  /** Takes back whatever `apply` has done so far. */
  rollBack(step: Step): Promise<void>
}
