import { promptText, type StopMode } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { EXIT } from '../exit.ts'
import { notSent } from '../render/prompts.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { latestRunning } from '../setup/session-choice.ts'
import { findSession, withSessions } from '../setup/sessions.ts'
import { clean } from '../terminal/index.ts'

/** `belay stop`: ends a turn in whichever process runs it. */
export function stop(flags: SessionFlags & { mode: StopMode }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    // A stop goes through the store, so a session that is named needs no workspace.
    const { session: id } = flags
    const session = await (id === undefined ? findSession(runtime, flags, latestRunning) : runtime.openSession(id))
    const { status, info } = await session.state()
    const hasProgram = info.program !== undefined
    const running = status.type !== 'idle' || hasProgram
    // The prompts are printed before the wait, which a slow tool can make long enough to be given up.
    const { unsent } = await session.stop(flags.mode, { wait: hasProgram })
    for (const prompt of unsent) console.log(notSent(promptText(prompt)))
    if (running) await untilIdle(session)
    console.log(running ? `Stopped ${clean(session.id)}.` : `Nothing is running in ${clean(session.id)}.`)
    return EXIT.done
  })
}

async function untilIdle(session: Session): Promise<void> {
  for await (const event of session.events({ tail: 0 })) {
    if ((event.type === 'session.messages' || event.type === 'session.status') && event.status.type === 'idle') return
  }
}
