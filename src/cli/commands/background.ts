import type { Session } from '../../session/index.ts'
import { EXIT, UsageError } from '../exit.ts'
import { commandLine, commandLines } from '../render/commands.ts'
import { printJson, printStream } from '../render/print.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { findSession, withSessions } from '../setup/sessions.ts'
import { belay } from '../setup/workspace.ts'
import { clean } from '../terminal/index.ts'

type Flags = SessionFlags & { stop?: true; follow?: true; json?: true }

/** `belay commands`: lists a session's background commands, or prints or ends one, whichever process holds it. */
export async function commands(id: string | undefined, flags: Flags): Promise<number> {
  if (id === undefined && (flags.stop || flags.follow))
    throw new UsageError(`Name a command by its id. ${belay()}commands lists them.`)
  if (id !== undefined && flags.json) throw new UsageError('--json is for the list. Leave out the id.')
  return withSessions(flags, async (runtime) => {
    const session = await findSession(runtime, flags)
    if (id !== undefined && flags.stop) console.log(commandLine(await session.stopCommand(id)))
    else if (id !== undefined) await printStream(outputOf(session, id, flags.follow === true))
    else if (flags.json) for (const command of await session.commands()) printJson(command)
    else console.log(commandLines(await session.commands()).join('\n'))
    return EXIT.done
  })
}

async function* outputOf(session: Session, id: string, follow: boolean): AsyncGenerator<string> {
  for await (const text of session.commandOutput(id, { follow })) yield clean(text)
}
