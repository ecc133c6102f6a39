// Tells the sessions of `belay exec` from the others, for commands that choose a session themselves.
import { BelayError, type SessionInfo } from '../../messages/index.ts'
import type { Runtime } from '../../session/index.ts'
import { enclosingSession } from '../commands/exec/environment.ts'
import { fileName } from '../render/words.ts'

/** The metadata of a session that `belay exec` creates. */
export const MADE_BY_EXEC = { createdBy: 'belay exec' }

export function isOfProgram({ program, metadata }: SessionInfo): boolean {
  return program !== undefined || metadata.createdBy === MADE_BY_EXEC.createdBy
}

/** Whether `belay exec` created the session, and its program has changed nothing so far. */
export async function isEmptyRun(runtime: Runtime, { id, metadata }: SessionInfo): Promise<boolean> {
  if (metadata.createdBy !== MADE_BY_EXEC.createdBy) return false
  const session = await runtime.openSession(id)
  return (await session.messages({ limit: 1 })).length === 0
}

/** If several programs run in the folder, gives the one that this command runs under, or else refuses to guess. */
export function oneOfSeveral(sessions: readonly SessionInfo[], folder: string): SessionInfo | undefined {
  const running = sessions.filter(({ program }) => program !== undefined)
  if (running.length < 2) return undefined
  const own = running.find(({ id }) => id === enclosingSession())
  if (own) return own
  const choices = running.map(({ id, program = '' }) => `  -s ${id}  ${fileName(program)}`)
  throw new BelayError('usage', [`Several programs run in ${folder}. Name one with -s ID:`, ...choices].join('\n'))
}
