import { BelayError, hasCode, type RevertPreview, unaskedStays } from '../../../messages/index.ts'
import type { Runtime, Session } from '../../../session/index.ts'
import { EXIT, UsageError } from '../../exit.ts'
import { endedNotes, programNote, trashNote, withAdvice } from '../../history/advice.ts'
import type { Direction } from '../../history/flags.ts'
import { planUndo, type UndoPlan, type UndoRequest } from '../../history/plan.ts'
import { abandonLines, interruptedNote, reportLines } from '../../history/report-lines.ts'
import { sessionsIn, trashOf } from '../../history/trash.ts'
import { errorJson, printJson, printLines } from '../../render/print.ts'
import { fileName } from '../../render/words.ts'
import type { AgentFlags, SessionFlags } from '../../setup/flags.ts'
import { baseOf, workPlaceOf } from '../../setup/places.ts'
import { latestHistory } from '../../setup/session-choice.ts'
import { sessionFor, withSessions } from '../../setup/sessions.ts'
import { belay } from '../../setup/workspace.ts'
import { commandLine } from '../../shell-words.ts'

type Flags = SessionFlags & Pick<AgentFlags, 'agent'> & Omit<UndoRequest, 'folder'> & { json?: boolean }

const REFUSALS = {
  'revert-conflict': [
    'Nothing was changed, because of the conflicts.',
    'Pass --on-conflict skip to leave those files as they are,',
    'or --on-conflict overwrite to replace what is in the way; the trash keeps it.',
  ].join('\n'),
  'undo-incomplete': 'Nothing was changed, because something would stay. Leave out --strict to do the rest.',
}

type Refusal = keyof typeof REFUSALS

/** `belay undo` and `belay redo`. A dry run exits as the real one would. */
export function undo(direction: Direction, flags: Flags): Promise<number> {
  if (flags.abandon && flags.paths?.length) throw new UsageError('--abandon takes no paths.')
  return withSessions(flags, async (runtime) => {
    const session = await sessionFor(runtime, flags, latestHistory)
    // An exit would count as a crash, after which the next command runs the compensation again unasked.
    if (flags.agent !== undefined) process.once('SIGINT', () => void session.stop('force').catch(() => {}))
    const done = flags.abandon ? abandon(session, flags) : takeBack(session, runtime, direction, flags)
    return done.catch(async (error: unknown) => Promise.reject(await withAdvice(error, session)))
  })
}

async function abandon(session: Session, { json }: Flags): Promise<number> {
  const report = await session.abandonUndo()
  if (json) printJson(report)
  else printLines(abandonLines(report))
  return EXIT.done
}

async function takeBack(session: Session, runtime: Runtime, direction: Direction, flags: Flags): Promise<number> {
  const plan = await planUndo(session, runtime, direction, {
    ...flags,
    folder: await baseOf(await session.info(), flags),
  })
  if (!plan) {
    printLines([flags.json ? 'null' : `There is nothing to ${direction}.`])
    if (direction === 'redo' && !flags.json) await pointToTrash(session, runtime, flags)
    return EXIT.done
  }
  let report: RevertPreview
  try {
    report = await (flags.dryRun ? plan.preview() : plan.carryOut())
  } catch (error) {
    if (!hasCode(error, ...Object.keys(REFUSALS))) throw error
    return refuse(plan, error, flags)
  }
  if (flags.json && plan.wasInterrupted) console.error(interruptedNote(plan))
  if (flags.json && plan.isBesideProgram && !flags.dryRun) console.error(programNote(belay(), sessionWords(flags)))
  if (flags.json) printJson(report)
  else printLines(reportLines(plan, report, flags.dryRun ? 'dry-run' : 'done', belay(), sessionWords(flags)))
  const refusal = flags.dryRun && !plan.wasInterrupted && refusalOf(report, flags)
  if (refusal && !flags.json) console.error(REFUSALS[refusal])
  return refusal ? EXIT.failed : EXIT.done
}

/** An undo that has become final cannot be redone, but the trash has what it replaced. */
async function pointToTrash(session: Session, runtime: Runtime, flags: Flags): Promise<void> {
  const { worktree = await workPlaceOf(flags) } = await session.info()
  const owners = flags.session === undefined ? await sessionsIn(runtime, worktree) : [session]
  if ((await trashOf(owners)).length > 0) console.error(trashNote(belay(), sessionWords(flags)))
}

/** The flags that a next command needs to reach the same session. A database's URL holds a password, so it is left out. */
function sessionWords({ session, cwd, dataDir }: Flags): string {
  const given = Object.entries({ '-s': session, '-C': cwd, '--data-dir': dataDir })
  return given.map(([flag, value]) => (value === undefined ? '' : ` ${fileName(commandLine([flag, value]))}`)).join('')
}

/** Shows what is in the way. */
async function refuse(plan: UndoPlan, error: BelayError, { json }: Flags): Promise<number> {
  const message = [REFUSALS[error.code as Refusal], ...endedNotes(error)].join('\n')
  const report = await plan.preview()
  if (json) printJson({ ...errorJson(new BelayError(error.code, message.replaceAll('\n', ' '))), report })
  else console.error([...reportLines(plan, report, 'refusal', belay()), message].join('\n'))
  return EXIT.failed
}

/** Why the real command would refuse what a dry run shows, if it would. */
function refusalOf(report: RevertPreview, { onConflict, strict }: Flags): Refusal | undefined {
  if (report.conflicts.length > 0 && !onConflict) return 'revert-conflict'
  return strict && unaskedStays(report).length > 0 ? 'undo-incomplete' : undefined
}
