import type { OnConflict } from '../../messages/index.ts'
import { EXIT } from '../exit.ts'
import { conflictLines, undoLines } from '../render/undo.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { findSession, withSessions, worktreeOf } from '../setup/sessions.ts'
import { type Direction, planUndo } from '../undo.ts'

const ADVICE = [
  'Pass --on-conflict skip to leave those files as they are,',
  'or --on-conflict overwrite to replace what is in them.',
]

/** `belay undo` and `belay redo`. A dry run exits as the real one would. */
export function undo(
  direction: Direction,
  flags: SessionFlags & { dryRun?: boolean; onConflict?: OnConflict },
): Promise<number> {
  const { dryRun, onConflict } = flags
  return withSessions(flags, async (runtime) => {
    const session = await findSession(runtime, flags)
    await worktreeOf(session, flags)
    const plan = await planUndo(session, direction)
    if (!plan) {
      console.log(`There is nothing to ${direction}.`)
      return EXIT.done
    }
    const refused = plan.preview.conflicts.length > 0 && !onConflict
    if (!dryRun && !refused) await plan.carryOut(onConflict)
    if (dryRun || !refused) console.log(undoLines(plan, dryRun ? 'dry-run' : 'done', onConflict).join('\n'))
    if (refused) console.error([...conflictLines(plan), ...ADVICE].join('\n'))
    return refused ? EXIT.failed : EXIT.done
  })
}
