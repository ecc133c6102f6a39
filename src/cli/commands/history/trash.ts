// `belay trash` and its commands. They act on all of the folder's sessions, unless `--session` names one.

import type { Session } from '../../../session/index.ts'
import { EXIT } from '../../exit.ts'
import { withAdvice } from '../../history/advice.ts'
import type { RestoreFlags } from '../../history/flags.ts'
import { restore, sessionsIn, trashOf } from '../../history/trash.ts'
import { restoredLines, trashLines } from '../../history/trash-lines.ts'
import { printJson, printLines } from '../../render/print.ts'
import { count } from '../../render/words.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { baseOf } from '../../setup/places.ts'
import { sessionFor, withSessions } from '../../setup/sessions.ts'
import { belay } from '../../setup/workspace.ts'

type Flags = SessionFlags & { json?: boolean }

export function listTrash(flags: Flags): Promise<number> {
  return withOwners(flags, async (sessions) => {
    const trash = await trashOf(sessions)
    if (!flags.json) return printLines(trashLines(trash, belay()))
    for (const { item, session } of trash) printJson({ ...item, sessionId: session.id })
  })
}

export function restoreFromTrash(path: string | undefined, flags: Flags & RestoreFlags): Promise<number> {
  return withOwners(flags, async (sessions, worktree, folder) => {
    const request = { ...flags, path, worktree, folder }
    const results = await restore(await trashOf(sessions), request)
    if (flags.json) for (const result of results) printJson(result)
    else printLines(restoredLines(results))
  })
}

export function purgeTrash(flags: Flags): Promise<number> {
  return withOwners(flags, async (sessions) => {
    let purged = 0
    // A session with an empty trash is left alone, so that it does not matter whether it is busy.
    for (const session of new Set((await trashOf(sessions)).map(({ session }) => session))) {
      const result = await session
        .purgeTrash()
        .catch(async (error: unknown) => Promise.reject(await withAdvice(error, session)))
      purged += result.purged
    }
    if (flags.json) printJson({ purged })
    else
      printLines([purged > 0 ? `Purged ${count(purged, 'item')}. ${belay()}gc frees the disk.` : 'The trash is empty.'])
  })
}

function withOwners(
  flags: Flags,
  work: (sessions: Session[], worktree: string, folder: string) => Promise<void>,
): Promise<number> {
  return withSessions(flags, async (runtime) => {
    const session = await sessionFor(runtime, flags)
    const info = await session.info()
    const folder = await baseOf(info, flags)
    const { worktree = folder } = info
    await work(flags.session === undefined ? await sessionsIn(runtime, worktree) : [session], worktree, folder)
    return EXIT.done
  })
}
