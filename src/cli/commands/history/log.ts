import { EXIT } from '../../exit.ts'
import { howToFinish } from '../../history/advice.ts'
import { logLines } from '../../history/log-lines.ts'
import { printJson, printLines } from '../../render/print.ts'
import { fileName } from '../../render/words.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { sessionFor, withSessions } from '../../setup/sessions.ts'

/** `belay log`: the turns, oldest first. */
export function log({
  all = false,
  json,
  ...flags
}: SessionFlags & { all?: boolean; json?: boolean }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const session = await sessionFor(runtime, flags)
    if (json) (await session.log()).forEach(printJson)
    else printLines(await logLines(session, all, 'belay '))
    const { unfinishedUndo } = await session.info()
    if (unfinishedUndo) console.error(`${fileName(unfinishedUndo.message)}\n${howToFinish(session.id)}`)
    return EXIT.done
  })
}
