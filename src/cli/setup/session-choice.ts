// Which of a folder's sessions a command means when `--session` names none.
import type { Runtime } from '../../session/index.ts'
import { isEmptyRun, isOfProgram, oneOfSeveral } from './programs.ts'

export type ListedSession = Awaited<ReturnType<Runtime['listSessions']>>['sessions'][number]

/** Picks one of a folder's sessions, which come with the latest first. Without one, the search goes on above. */
export type SessionChoice = (
  runtime: Runtime,
  sessions: ListedSession[],
  folder: string,
) => Promise<{ id: string } | undefined>

/** The latest session. A run of `belay exec` that has ended without a change is passed over. */
export const latestSession: SessionChoice = async (runtime, sessions) => {
  for (const session of sessions) {
    if (session.program !== undefined || !(await isEmptyRun(runtime, session))) return session
  }
  return undefined
}

/** The session for undo, redo, diff and log. It also passes over a program that has changed nothing yet. */
export const latestHistory: SessionChoice = async (runtime, sessions, folder) => {
  const latest = await latestSession(runtime, sessions, folder)
  if (!sessions.some((session) => session === latest && isOfProgram(session))) return latest
  const own = oneOfSeveral(sessions, folder)
  if (own) return own
  for (const session of sessions) if (!(await isEmptyRun(runtime, session))) return session
  // A program that runs here is what the person means, rather than a session of a folder above.
  return latest
}

/** The session for a stop: the latest that is running, if any is. */
export const latestRunning: SessionChoice = async (runtime, sessions, folder) => {
  const running = sessions.find(({ status, program }) => status.type !== 'idle' || program !== undefined)
  if (!running) return latestSession(runtime, sessions, folder)
  return running.program === undefined ? running : (oneOfSeveral(sessions, folder) ?? running)
}
