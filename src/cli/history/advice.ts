// What to type next, where the library's messages cannot know the commands.

import { BelayError, type SessionInfo, stringAt } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { count, fileName, type Prefix } from '../render/words.ts'
import { belay } from '../setup/workspace.ts'

export function pendingUndo(turns: number): string {
  return `An undo of ${count(turns, 'turn')} is pending.`
}

export function programNote(prefix: Prefix, flags: string): string {
  return `The program is still running. Its next change in the folder makes this undo final; ${prefix}redo${flags} works until then.`
}

/** An undo may have ended background commands before it had to refuse. Whoever words that refusal anew must say so. */
export function endedNotes(refusal: BelayError): string[] {
  const note = stringAt(refusal, 'endedNote')
  return note ? [fileName(note)] : []
}

export function trashNote(prefix: Prefix, flags = ''): string {
  return `What earlier undos and redos replaced is in the trash: ${prefix}trash${flags}`
}

/** Any command that opens the session finishes the undo. `belay undo` would then go on to one more turn. */
export function howToFinish(sessionId: string, unfinished?: SessionInfo['unfinishedUndo']): string {
  const undo = (flag: string): string => `${belay()}undo ${flag} -s ${sessionId}`
  if (unfinished?.call)
    return `To retry it: ${undo('--retry --agent MODULE')}\nTo skip it: ${undo('--skip --agent MODULE')}\nTo abandon the rest: ${undo('--abandon')}`
  return `To finish it, mend that and run: ${belay()}log -s ${sessionId}\nTo abandon it: ${belay()}undo --abandon -s ${sessionId}`
}

export function howToFinishInChat(sessionId: string, unfinished?: SessionInfo['unfinishedUndo']): string {
  if (!unfinished?.call) return howToFinish(sessionId)
  return 'To retry it: /undo --retry\nTo skip it: /undo --skip\nTo abandon the rest: /undo --abandon'
}

export function howToMove(sessionId: string): string {
  return `If the folder was moved or renamed, add: -s ${sessionId} -C NEW_FOLDER`
}

/** The error, with the commands that get past it, if there are any. */
export async function withAdvice(error: unknown, session: Session, finish = howToFinish): Promise<unknown> {
  if (!(error instanceof BelayError)) return error
  const { unfinishedUndo } =
    error.code === 'undo-unfinished' ? await session.info().catch((): Partial<SessionInfo> => ({})) : {}
  const advice = {
    'undo-unfinished': finish(session.id, unfinishedUndo),
    'worktree-missing': howToMove(session.id),
    'no-agent': 'To leave them, add: --no-effects',
  }[error.code]
  return advice ? new BelayError(error.code, `${error.message}\n${advice}`, { cause: error }) : error
}
