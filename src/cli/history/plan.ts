// Turns what a person asks for into the options of an undo or a redo.
import type { Message, RevertOptions, RevertPreview, UnrevertOptions } from '../../messages/index.ts'
import { BelayError } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { assertIdle } from '../busy.ts'
import { UsageError } from '../exit.ts'
import type { Direction, UndoFlags } from './flags.ts'
import { pathFrom } from './paths.ts'
import { type History, historyOf, turnNamed } from './turns.ts'

export interface UndoRequest extends UndoFlags {
  paths?: readonly string[]
  /** What `paths` and `keep` are relative to. */
  folder: string
}

export interface UndoPlan {
  direction: Direction
  /** Of the turn to undo, or of the earliest that comes back. An undo of paths may have none. */
  prompt: Message | undefined
  /** How many turns follow that one. */
  laterTurns: number
  /** Present if it is about less than whole turns. */
  only: 'files' | 'conversation' | 'paths' | undefined
  preview(): Promise<RevertPreview>
  /** Gives the report of what was done. `decided` replaces the request's own choices. */
  carryOut(decided?: UnrevertOptions): Promise<RevertPreview>
}

/** An undo takes back one more turn unless told otherwise, and a redo brings all back. `undefined` if there is nothing to do. */
export async function planUndo(
  session: Session,
  direction: Direction,
  request: UndoRequest,
): Promise<UndoPlan | undefined> {
  const { onConflict, strict, expect, to } = request
  const choices = { onConflict, strict, expect }
  const scope = scopeOf(request)
  await assertIdle(session)
  const history = await historyOf(session)
  const { unfinishedUndo } = await session.info()
  if (unfinishedUndo) throw new BelayError('undo-unfinished', unfinishedUndo.message)

  let prompt: Message | undefined
  if (direction === 'redo') prompt = history.undone[0]
  else if (to !== undefined) prompt = turnNamed(history, to)
  else if (!scope.paths) prompt = history.turns[nextTurn(history, scope)]
  if (!prompt && !scope.paths) {
    if (expect === undefined) return undefined
    throw new BelayError('preview-stale', `There is nothing to ${direction}, so that token does not hold.`)
  }

  const target = direction === 'undo' ? { ...scope, messageId: prompt?.id } : undefined
  return {
    direction,
    prompt,
    laterTurns: prompt ? history.turns.length - history.turns.indexOf(prompt) - 1 : 0,
    only: scope.paths ? 'paths' : scope.only,
    preview: () => session.previewRevert({ ...target, onConflict }),
    async carryOut(decided) {
      const options = { ...choices, ...decided }
      return (await (target ? session.revert({ ...target, ...options }) : session.unrevert(options))).report
    },
  }
}

function scopeOf({ folder, paths = [], keep = [], only, outside, git }: UndoRequest): RevertOptions {
  if (only === 'conversation' && paths.length + keep.length > 0) {
    throw new UsageError('--only conversation changes no file, so it takes no paths and no --keep.')
  }
  const absolute = (list: readonly string[]): string[] => list.map((path) => pathFrom(folder, path))
  // The flag's default is no choice, and must not override an earlier --no-git.
  return {
    only,
    outside,
    ...(git === false && { git }),
    keep: absolute(keep),
    ...(paths.length > 0 && { paths: absolute(paths) }),
  }
}

/** The index of the turn that an undo without `--to` goes back to. It never brings back what is already undone. */
function nextTurn({ files, conversation }: History, { only }: RevertOptions): number {
  if (only) return (only === 'files' ? files : conversation).next
  if (files.reached === conversation.reached) return Math.min(files.next, conversation.next)
  return Math.min(files.reached, conversation.reached)
}
