import { latestDemoSession } from '../demo/places.ts'
import type { AgentFlags, SessionFlags } from '../setup/flags.ts'
import { isWorkFolder } from '../setup/places.ts'
import { findSession, withSessions } from '../setup/sessions.ts'

interface SessionFolder {
  /** Absent if it is gone, in which case the session either moves to `--cwd` or is refused. */
  folder: string | undefined
  /** They name the session, so that the command goes on with the one that it was configured for. */
  flags: SessionFlags
}

/** A session goes on in its own folder, under that folder's configuration, wherever the command is typed. */
export function sessionFolderOf(flags: AgentFlags): Promise<SessionFolder> {
  return withSessions(flags, async (runtime) => {
    const session =
      flags.session === undefined
        ? ((await latestDemoSession(runtime, flags)) ?? (await findSession(runtime, flags)))
        : await runtime.openSession(flags.session)
    const { worktree, workspace } = await session.info()
    const isReachable = Boolean(workspace) === (flags.workspace !== undefined)
    const exists = worktree !== undefined && isReachable && (await isWorkFolder(worktree))
    return { folder: exists ? worktree : undefined, flags: { session: session.id } }
  })
}
