import { EXIT } from '../../exit.ts'
import { changesOf } from '../../history/changes.ts'
import { diffLines, patchText, totalLines } from '../../render/diff.ts'
import { latestHistory } from '../../setup/choice.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { findSession, followMove, withSessions } from '../../setup/sessions.ts'
import { hasScreen } from '../../terminal/index.ts'

/** `belay diff`. In a pipe, standard output gets the patch alone. */
export function diff({ all = false, ...flags }: SessionFlags & { all?: boolean }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const session = await findSession(runtime, flags, latestHistory)
    await followMove(session, flags)
    const changes = await changesOf(session, runtime, all)
    const { files } = changes
    const text = hasScreen() ? [...diffLines(files), ''].join('\n') : patchText(files)
    process.stdout.on('error', () => {}).write(text)
    console.error(totalLines(changes, all, 'belay ').join('\n'))
    return EXIT.done
  })
}
