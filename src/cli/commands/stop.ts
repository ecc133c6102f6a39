import { promptText, type StopMode } from '../../messages/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import { EXIT } from '../exit.ts'
import { notSent } from '../render/prompts.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { findSession, withSessions } from '../setup/sessions.ts'
import { clean } from '../terminal/index.ts'

/** `belay stop`: ends a turn in whichever process runs it. */
export function stop(flags: SessionFlags & { mode: StopMode }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const latest = await findSession(runtime, flags)
    const session = flags.session === undefined ? await runningBeside(runtime, latest) : latest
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

/** The latest running session in the folder of `latest`, or else that one. */
async function runningBeside(runtime: Runtime, latest: Session): Promise<Session> {
  const { sessions } = await runtime.listSessions({ worktree: (await latest.info()).worktree })
  const running = sessions.find(({ status, program }) => status.type !== 'idle' || program !== undefined)
  return running ? runtime.openSession(running.id) : latest
}

async function untilIdle(session: Session): Promise<void> {
  for await (const event of session.events()) {
    if ((event.type === 'session.messages' || event.type === 'session.status') && event.status.type === 'idle') return
  }
}
