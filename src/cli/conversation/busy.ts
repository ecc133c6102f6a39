import { BelayError } from '../../messages/index.ts'
import { isParked } from '../../record/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { belay } from '../setup/workspace.ts'

export async function assertIdle(session: Session): Promise<void> {
  const { status, info } = await session.state()
  if (status.type === 'waiting') {
    const advice = `Answer it where it was asked, or end it with: ${belay()}stop --session ${session.id}`
    throw new BelayError('busy', `The session is busy with a turn that waits for an answer. ${advice}`)
  }
  // Beside a program, the session is taken only for a moment, and an undo waits for that.
  if (status.type !== 'idle' && info.program === undefined) throw busy(session)
}

/** Whether the session's turn only waits for answers, and so runs in no process. */
export async function hasParkedTurn(session: Session, runtime: Runtime): Promise<boolean> {
  return (await session.status()).type === 'waiting' && isParked(await runtime.programs.read(session.id))
}

export function busy(session: Session | undefined): BelayError {
  const advice = `Wait for it, or end it with: ${belay()}stop --session ${session?.id}`
  return new BelayError('busy', `The session is busy with a turn in another process. ${advice}`)
}
