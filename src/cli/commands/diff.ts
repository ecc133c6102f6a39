import { changesOf } from '../changes.ts'
import { EXIT } from '../exit.ts'
import { changesLine, diffLines, noChanges, patchText } from '../render/diff.ts'
import { uncoveredLines } from '../render/undo.ts'
import type { SessionFlags } from '../setup/flags.ts'
import { findSession, withSessions } from '../setup/sessions.ts'
import { hasScreen } from '../terminal/index.ts'

/** `belay diff`. In a pipe, standard output gets the patch alone. */
export function diff({ all = false, ...flags }: SessionFlags & { all?: boolean }): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const { files, uncovered } = await changesOf(await findSession(runtime, flags), all)
    const text = hasScreen() ? [...diffLines(files), ''].join('\n') : patchText(files)
    process.stdout.on('error', () => {}).write(text)
    const total = files.length > 0 ? changesLine(files) : noChanges(all, 'belay diff')
    console.error([total, ...uncoveredLines(uncovered)].join('\n'))
    return EXIT.done
  })
}
