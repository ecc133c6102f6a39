import { EXIT } from '../../exit.ts'
import { changesOf } from '../../history/changes.ts'
import { diffLines, patchText, totalLines } from '../../render/diff.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { findSession, followMove, withSessions } from '../../setup/sessions.ts'
import { hasScreen } from '../../terminal/index.ts'

/** `belay diff`. In a pipe, standard output gets the patch alone. */
export function diff({ all = false, ...flags }: SessionFlags & { all?: boolean }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const session = await findSession(runtime, flags)
    await followMove(session, flags)
    const { files, uncovered } = await changesOf(session, all)
    const text = hasScreen() ? [...diffLines(files), ''].join('\n') : patchText(files)
    process.stdout.on('error', () => {}).write(text)
    console.error(totalLines(files, uncovered, all, 'belay ').join('\n'))
    return EXIT.done
  })
}
