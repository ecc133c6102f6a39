import type { PatchPart, TurnOutcome } from '../../messages/index.ts'
import { newId, snapshotFailed } from '../../messages/index.ts'
import { killProcessesOf } from '../../process/index.ts'
import type { Lease } from '../../record/index.ts'
import { hasLiveRunner } from '../../record/index.ts'
import { warn } from '../../scope/index.ts'
import type { SessionUndo } from '../../undo/index.ts'
import { partsAfterCrash } from '../../undo/index.ts'
import { withoutAccounted } from './accounted.ts'
import { withoutOwnState } from './own-state.ts'
import { withoutProgram, withProgram } from './record.ts'
import type { Reading } from './recording.ts'
import { hasNews, readChanges } from './recording.ts'
import { addPatches, closeTurn } from './turns.ts'

const KILL_GRACE_MS = 1_000
const CUT_OFF: TurnOutcome = {
  status: 'aborted',
  cause: { source: 'shutdown', reason: 'the process that ran it ended' },
}

/** Records what the session's program has changed so far. If it has ended, or its runner has died, that is the last of it. */
export async function catchUpProgram(lease: Lease, undo: SessionUndo): Promise<void> {
  const { program, journal } = lease.record
  // While an undo is half done, its writes cannot be told from the program's.
  if (!program || journal || !undo.tracker) return
  const operations = undo.operations()
  const { worktree } = undo.tracker
  const crashed = !hasLiveRunner(program)
  const outcome = program.outcome ?? (crashed ? CUT_OFF : undefined)
  if (crashed) await killProcessesOf(program.runId, KILL_GRACE_MS)
  // The worktree may have been moved since the crash, so the baseline is kept until it is back.
  if (crashed && 'baseline' in program.cursor && (await operations.absent([''])).length > 0) return

  if (program.accounted) await closeTurn(lease, undo, { status: 'completed' }, (record) => record)
  let reading: Reading
  try {
    reading = await readChanges(operations, program, outcome !== undefined)
  } catch (error) {
    // The cursor stays, so the next reading finds the same changes. The first after the runner has gone is the last.
    if (!crashed) return warn("Recording the program's changes", error)
    reading = { patches: [snapshotFailed(error)], next: program.cursor }
  }
  const patches = withoutAccounted(reading.patches, program.accounted)
    .map((patch) => withoutOwnState(patch, program.leaveOut, worktree))
    .filter(hasNews)
    .flatMap((patch): PatchPart[] =>
      crashed || reading.unfinished?.length
        ? partsAfterCrash(patch, [], new Set(reading.unfinished))
        : [{ id: newId('prt'), type: 'patch', calls: [], ...patch }],
    )
  const progress = { cursor: reading.next, accounted: undefined }
  await addPatches(lease, undo, patches, (record) => withProgram(record, progress))
  if (outcome) await closeTurn(lease, undo, outcome, withoutProgram)
  // It only frees disk.
  if ('position' in reading.next) await operations.trimLog(reading.next.position).catch(() => {})
}
