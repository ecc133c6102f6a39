import { EXIT } from '../../exit.ts'
import { howToFinish } from '../../history/advice.ts'
import { logLines } from '../../history/log-lines.ts'
import { fullLogOf } from '../../history/outside.ts'
import { printJson, printLines } from '../../render/print.ts'
import { fileName } from '../../render/words.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { latestHistory } from '../../setup/session-choice.ts'
import { sessionFor, withSessions } from '../../setup/sessions.ts'
import { belay } from '../../setup/workspace.ts'

/** `belay log`: the turns, oldest first. */
export function log({
  all = false,
  json,
  ...flags
}: SessionFlags & { all?: boolean; json?: boolean }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const session = await sessionFor(runtime, flags, latestHistory)
    if (json) (await fullLogOf(session, runtime)).turns.forEach(printJson)
    else printLines(await logLines(session, runtime, all, belay()))
    const { unfinishedUndo } = await session.info()
    if (unfinishedUndo) console.error(`${fileName(unfinishedUndo.message)}\n${howToFinish(session.id, unfinishedUndo)}`)
    return EXIT.done
  })
}
