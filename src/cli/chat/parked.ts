// A turn whose questions have outlived the process that asked them.
import {
  beginsTurn,
  hasCode,
  type Message,
  type PendingPermission,
  type PermissionReply,
  reportStop,
} from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { askAt } from '../approval.ts'
import { hasParkedTurn } from '../conversation/busy.ts'
import { readForRecap } from '../render/recap.ts'
import { stopLines } from '../render/stop.ts'
import type { TurnEvent } from '../render/turn.ts'
import { count } from '../render/words.ts'
import type { Setup } from '../setup/index.ts'
import { style, type Terminal } from '../terminal/index.ts'

export interface ParkedTurn {
  terminal: Terminal
  setup: Setup
  session: Session
  /** Fires when the chat ends. The turn then stays parked. */
  leaving: AbortSignal
  /** Gets the turn's messages before it is resumed, since the events of the resumed run leave them out. */
  resuming(messages: Message[]): void
  showError(error: unknown): void
}

/** Asks the turn's questions, and resumes it here with the answers. Resolves once it is no longer parked. */
export async function attendParked(turn: ParkedTurn): Promise<void> {
  const { terminal, setup, session } = turn
  const { conversation } = setup
  const { screen } = terminal
  while (await conversation.current.inOrder((runtime) => hasParkedTurn(session, runtime))) {
    const [questions, results] = [await session.pendingPermissions(), await session.pendingResults()]
    // It has all its answers, and a cluster's worker is about to take it.
    if (questions.length + results.length === 0) break
    const waitsFor = questions.length > 0 ? count(questions.length, 'approval') : "a client tool's result"
    screen.print(style('yellow', `The turn waits for ${waitsFor}. Esc stops it.`))
    const replies = await collectReplies(turn, questions, questions.length + results.length)
    if (turn.leaving.aborted) return
    if (!replies) continue
    let isRunningHere = false
    const watchForStart = ({ type }: TurnEvent): unknown => (isRunningHere ||= type === 'run-start')
    conversation.on('event', watchForStart)
    await resume(turn, replies).catch(turn.showError)
    conversation.off('event', watchForStart)
    if (isRunningHere) return
  }
  conversation.leaveParked()
  const messages = await lastTurnOf(session)
  const outcome = messages[0]?.outcome
  if (outcome?.status === 'stopped' || outcome?.status === 'aborted')
    screen.printClipped(stopLines(reportStop(messages, outcome)))
  else screen.print(style('yellow', 'The turn has gone on in another process.'))
  screen.gap()
}

/** All are asked before any is sent, since the first answer resumes the turn. A stop, or an answer from elsewhere, gives `undefined`. */
async function collectReplies(
  turn: ParkedTurn,
  questions: readonly PendingPermission[],
  open: number,
): Promise<Map<string, PermissionReply> | undefined> {
  const over = new AbortController()
  const signal = AbortSignal.any([over.signal, turn.leaving])
  const changed = untilChanged(turn.session, open, signal)
    .catch(turn.showError)
    .finally(() => over.abort())
  if (questions.length === 0) await changed
  const replies = new Map<string, PermissionReply>()
  for (const question of questions) replies.set(question.requestId, await ask(turn, question, signal))
  const isWithdrawn = signal.aborted
  over.abort()
  return isWithdrawn ? undefined : replies
}

async function untilChanged(session: Session, open: number, signal: AbortSignal): Promise<void> {
  for await (const _ of session.events({ tail: 0, signal })) {
    if ((await session.pendingPermissions()).length + (await session.pendingResults()).length !== open) return
  }
}

async function ask(
  { terminal, setup, session }: ParkedTurn,
  question: PendingPermission,
  signal: AbortSignal,
): Promise<PermissionReply> {
  const tool = (await setup.agent()).options.tools?.find(({ name }) => name === question.name)
  const place = { worktree: setup.worktree, sessionId: session.id, context: undefined }
  // A question shows a diff only for a tool that says which paths it writes.
  const writes = tool?.writes && []
  const reply = await askAt(terminal)({ ...question, ...place, readOnly: false, writes }, signal)
  return typeof reply === 'string' ? reply : reply.reply
}

async function resume({ setup, session, resuming }: ParkedTurn, replies: Map<string, PermissionReply>): Promise<void> {
  resuming(await lastTurnOf(session))
  // A stop that was pressed before the last answer comes first.
  await setup.conversation.current.withSession(async () => {})
  const given = [...replies].map(([requestId, reply]) =>
    session.replyPermission(requestId, reply).catch((error: unknown) => {
      // A stop or a denial has withdrawn the question.
      if (!hasCode(error, 'request-not-found')) throw error
    }),
  )
  await Promise.all(given)
}

async function lastTurnOf(session: Session): Promise<Message[]> {
  const messages = await readForRecap(session)
  return messages.slice(messages.findLastIndex(beginsTurn))
}
