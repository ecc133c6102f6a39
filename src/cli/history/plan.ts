// Turns what a person asks for into the options of an undo or a redo.
import { isDeepStrictEqual } from 'node:util'
import type { InterruptedUndo, Message, RevertOptions, RevertPreview, UnrevertOptions } from '../../messages/index.ts'
import { BelayError, turnAround } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { assertIdle } from '../conversation/busy.ts'
import { UsageError } from '../exit.ts'
import { repeatForOutside } from './finish.ts'
import type { Direction, UndoFlags } from './flags.ts'
import { pathsFrom } from './paths.ts'
import { type History, historyOf, turnNamed } from './turns.ts'

export interface UndoRequest extends UndoFlags {
  paths?: readonly string[]
  /** What `paths` and `keep` are relative to. */
  folder: string
  /** When the person asked, in milliseconds since the epoch. By default, when this process began. */
  askedAt?: number
}

export interface UndoPlan {
  direction: Direction
  /** Of the turn to undo, or of the earliest that comes back. An undo of paths may have none. */
  prompt: Message | undefined
  /** How many turns follow that one. */
  laterTurns: number
  /** Present if it is about less than whole turns. */
  only: 'files' | 'conversation' | 'paths' | undefined
  /** Set if this was done before, by a command that was interrupted. Carrying it out then only gives the report. */
  wasInterrupted?: true
  /** Whether this is an undo beside a program of `belay exec`, whose next change makes it final. */
  isBesideProgram: boolean
  preview(): Promise<RevertPreview>
  /** Gives the report of what was done. `decided` replaces the request's own choices. */
  carryOut(decided?: UnrevertOptions): Promise<RevertPreview>
}

/**
 * An undo takes back one more turn unless told otherwise, and a redo brings all back. `undefined` if there is nothing to do.
 * With `outside`, an undo first finishes a pending one that left changes outside the worktree.
 */
export async function planUndo(
  session: Session,
  runtime: Runtime,
  direction: Direction,
  request: UndoRequest,
): Promise<UndoPlan | undefined> {
  const { onConflict, strict, expect, to } = request
  const scope = await scopeOf(request)
  await assertIdle(session)
  const history = await historyOf(session)
  const { unfinishedUndo, program } = await session.info()
  const isBesideProgram = direction === 'undo' && program !== undefined
  if (request.retry || request.skip) return planResuming(session, runtime, history, request)
  if (unfinishedUndo) throw new BelayError('undo-unfinished', unfinishedUndo.message)

  const interrupted = await session.interruptedUndo()
  if (interrupted?.report.direction === direction && isRepeatOf(interrupted, history, request, scope)) {
    const { request: asked, report } = interrupted
    const [prompt] = turnAround(history.messages, asked.messageId ?? '')
    return {
      ...{ direction, ...subjectOf(history, prompt, asked), wasInterrupted: true, isBesideProgram },
      preview: async () => report,
      carryOut: () => session.interruptedUndo({ forget: true }).then(() => report),
    }
  }

  const mayFinish = scope.outside && to === undefined && !scope.paths && scope.only !== 'conversation'
  const repeat = mayFinish ? await repeatForOutside(session, runtime, history.messages) : undefined
  const asked = repeat ? { ...scope, ...repeat, keep: [...(repeat.keep ?? []), ...(scope.keep ?? [])] } : scope

  // The flag's default is no choice, and must not override an earlier --skip.
  const effects = request.effects === false ? false : repeat?.effects
  const choices = { onConflict, strict, expect, effects }

  let prompt: Message | undefined
  if (direction === 'redo') prompt = history.undone[0]
  else if (repeat) prompt = turnAround(history.messages, repeat.messageId ?? '')[0]
  else if (to !== undefined) prompt = turnNamed(history, to)
  else if (!scope.paths) prompt = history.turns[nextTurn(history, scope)]
  if (!prompt && !scope.paths) {
    if (expect === undefined) return undefined
    throw new BelayError('preview-stale', `There is nothing to ${direction}, so that token does not hold.`)
  }

  const target = direction === 'undo' ? { messageId: prompt?.id, ...asked } : undefined
  return {
    direction,
    isBesideProgram,
    ...subjectOf(history, prompt, asked),
    preview: () => session.previewRevert({ ...target, onConflict, effects }),
    async carryOut(decided) {
      const options = { ...choices, ...decided }
      return (await (target ? session.revert({ ...target, ...options }) : session.unrevert(options))).report
    },
  }
}

/** Goes on with the undo or the redo that stopped at a compensation. */
async function planResuming(
  session: Session,
  runtime: Runtime,
  history: History,
  { skip, paths, askedAt = performance.timeOrigin }: UndoRequest,
): Promise<UndoPlan> {
  if (paths?.length) throw new UsageError('--retry and --skip take no paths.')
  // After a crash, opening the session has gone on with the undo, and may have stopped at a call that nobody has seen fail.
  const { journal, info } = await runtime.programs.read(session.id)
  const hasJustFailed = journal?.failure?.code === 'effects-failed' && journal.failure.at >= askedAt
  if (skip && hasJustFailed && info.unfinishedUndo)
    throw new BelayError('undo-unfinished', `Nothing was skipped. ${info.unfinishedUndo.message}`)
  const { report } = await session.resumeUndo({ skip })
  const prompt = report.direction === 'undo' ? history.turns[history.conversation.reached] : undefined
  const done = async (): Promise<RevertPreview> => report
  return {
    direction: report.direction,
    ...subjectOf(history, prompt, {}),
    isBesideProgram: false,
    preview: done,
    carryOut: done,
  }
}

function subjectOf(
  { turns }: History,
  prompt: Message | undefined,
  { paths, only }: RevertOptions,
): Pick<UndoPlan, 'prompt' | 'laterTurns' | 'only'> {
  return { prompt, laterTurns: prompt ? turns.length - turns.indexOf(prompt) - 1 : 0, only: paths ? 'paths' : only }
}

/** A request counts as a repeat unless it names another turn, other paths, another half or another preview. */
function isRepeatOf(
  { request: asked, report }: InterruptedUndo,
  history: History,
  { to, expect }: UndoRequest,
  { paths, only }: RevertOptions,
): boolean {
  return (
    (to === undefined || turnNamed(history, to) === turnAround(history.messages, asked.messageId ?? '')[0]) &&
    (paths === undefined || isDeepStrictEqual(paths, asked.paths)) &&
    (only === undefined || only === asked.only) &&
    (expect === undefined || expect === report.token)
  )
}

async function scopeOf({ folder, paths = [], keep = [], only, outside, git }: UndoRequest): Promise<RevertOptions> {
  if (only === 'conversation' && paths.length + keep.length > 0) {
    throw new UsageError('--only conversation changes no file, so it takes no paths and no --keep.')
  }
  // The flag's default is no choice, and must not override an earlier --no-git.
  return {
    only,
    outside,
    ...(git === false && { git }),
    keep: await pathsFrom(folder, keep),
    ...(paths.length > 0 && { paths: await pathsFrom(folder, paths) }),
  }
}

/** The index of the turn that an undo without `--to` goes back to. It never brings back what is already undone. */
function nextTurn({ files, conversation }: History, { only }: RevertOptions): number {
  if (only) return (only === 'files' ? files : conversation).next
  if (files.reached === conversation.reached) return Math.min(files.next, conversation.next)
  return Math.min(files.reached, conversation.reached)
}
