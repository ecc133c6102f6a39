import { isLinkDown } from '../../messages/index.ts'
import type { Lease } from '../../record/index.ts'
import { atMost, GAVE_UP } from '../../scope/index.ts'
import { hasCrashedCalls, recoverFiles, type SessionUndo } from '../../undo/index.ts'

/** How long reading or stopping a session waits for its workspace to connect. */
const REACH_MS = 5_000

/**
 * Recovers a session whose files are in a remote workspace. A stop and a read must work while that is down, so the files
 * are then left to the next turn or undo, which refuses to begin without them.
 */
export async function recoverRemote(lease: Lease, undo: SessionUndo, cutOffRun: string | undefined): Promise<void> {
  const { journal, marks } = lease.record
  if (!cutOffRun && !journal && !marks && !hasCrashedCalls(lease.record)) return
  try {
    if ((await atMost(REACH_MS, undo.tracker?.far?.reach())) !== GAVE_UP) {
      // The far side ends them by itself too, but only once it has noticed that its link is dead.
      if (cutOffRun) await undo.operations().endCommands([cutOffRun])
      return await undo.recover(lease)
    }
  } catch (error) {
    if (!isLinkDown(error)) throw error
  }
  await recoverFiles(lease, undefined)
}
