import { fstatSync } from 'node:fs'
import { EXIT } from '../../exit.ts'
import { type Changes, changesOf } from '../../history/changes.ts'
import { diffLines, patchTexts, totalLines } from '../../render/diff.ts'
import { printStream } from '../../render/print.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { baseOf } from '../../setup/places.ts'
import { latestHistory } from '../../setup/session-choice.ts'
import { findSession, followMove, withSessions } from '../../setup/sessions.ts'
import { belay } from '../../setup/workspace.ts'
import { hasScreen } from '../../terminal/index.ts'

/** `belay diff`. In a pipe, standard output gets the patch alone. */
export function diff(paths: string[], { all = false, ...flags }: SessionFlags & { all?: boolean }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const session = await findSession(runtime, flags, latestHistory)
    await followMove(session, flags)
    const changes = await changesOf(session, runtime, { all, paths, folder: await baseOf(await session.info(), flags) })
    await printStream(
      hasScreen() ? screenTexts(changes) : patchTexts(changes, { exact: fstatSync(1).isFile(), warn: console.error }),
    )
    console.error(totalLines(changes, all, belay()).join('\n'))
    return EXIT.done
  })
}

async function* screenTexts(changes: Changes): AsyncGenerator<string> {
  for await (const lines of diffLines(changes)) yield `${lines.join('\n')}\n`
}
