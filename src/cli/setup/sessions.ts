import { dirname, resolve } from 'node:path'
import type { Agent } from '../../agent/index.ts'
import { BelayError } from '../../messages/index.ts'
import { createRuntime, type Runtime, type Session } from '../../session/index.ts'
import { UsageError } from '../exit.ts'
import { howToFinish, howToMove } from '../history/advice.ts'
import { fileName } from '../render/words.ts'
import { type Choice, type Listed, latestSession } from './choice.ts'
import type { AgentFlags, SessionFlags } from './flags.ts'
import { isFolder, isWithin, notAFolder, placeOf, realPathOf } from './folders.ts'
import { storeOf } from './storage.ts'

/** The session that `--session` names, or else the choice in the nearest folder that has one, as git finds its root. */
export async function findSession(runtime: Runtime, flags: SessionFlags, choose = latestSession): Promise<Session> {
  if (flags.session !== undefined) return runtime.openSession(flags.session)
  const start = placeOf(flags)
  const exists = isFolder(start)
  const open = (id: string, worktree: string): Promise<Session> => {
    if (worktree !== start) console.error(`Using the session of ${fileName(worktree)}.`)
    return runtime.openSession(id)
  }
  let passedOver: { id: string; worktree: string } | undefined
  // From a missing folder the search covers only missing ones, so that a typing mistake finds no session above it.
  for (let worktree = start; exists || !isFolder(worktree); worktree = dirname(worktree)) {
    const sessions = await listAll(runtime, worktree)
    const chosen = await choose(runtime, sessions, worktree)
    if (chosen) return open(chosen.id, worktree)
    if (sessions[0]) passedOver ??= { id: sessions[0].id, worktree }
    if (worktree === dirname(worktree)) break
  }
  if (passedOver) return open(passedOver.id, passedOver.worktree)
  if (!exists) throw notAFolder(flags.cwd ?? start)
  throw new BelayError('session-not-found', `There is no session in ${start}. See belay sessions --all.`)
}

/** Moves the session if its folder is gone and both `--session` and `--cwd` are given. */
export async function followMove(session: Session, flags: SessionFlags): Promise<void> {
  const { worktree } = await session.info()
  if (flags.session === undefined || flags.cwd === undefined || worktree === undefined || isFolder(worktree)) return
  const folder = placeOf(flags)
  // A folder above the missing one is not its new name, and an undo there would scatter the project's files.
  if (!isFolder(folder) || isWithin(folder, realPathOf(worktree))) return
  await session.move(folder)
  console.error(`The session has moved from ${fileName(worktree)} to ${fileName(folder)}.`)
}

/** The session to act on. Its folder may be missing, but `--cwd` may not name another. */
export async function sessionFor(runtime: Runtime, flags: SessionFlags, choose?: Choice): Promise<Session> {
  const session = await findSession(runtime, flags, choose)
  await followMove(session, flags)
  const { worktree = placeOf({}) } = await session.info()
  if (flags.cwd === undefined || isWithin(realPathOf(worktree), placeOf(flags))) return session
  if (!isFolder(placeOf(flags))) throw notAFolder(flags.cwd)
  throw new UsageError(`The session works in ${worktree}, not in ${placeOf(flags)}. Leave --cwd out.`)
}

/** The folder in which a session's next turn runs. */
export async function worktreeOf(session: Session): Promise<string> {
  const { worktree = placeOf({}), unfinishedUndo } = (await session.state()).info
  if (isFolder(worktree)) return worktree
  if (unfinishedUndo) {
    const advice = [howToFinish(session.id), howToMove(session.id)]
    throw new BelayError('undo-unfinished', [unfinishedUndo.message, ...advice].join('\n'))
  }
  const advice = `If the agent deleted it: belay undo -s ${session.id}\n${howToMove(session.id)}`
  throw new BelayError(
    'invalid-worktree',
    `The session works in ${worktree}, which is gone. Put it back to go on.\n${advice}`,
  )
}

/** The sessions of a folder, or of all, the latest first. */
export async function listAll(runtime: Runtime, worktree: string | undefined): Promise<Listed[]> {
  const all: Listed[] = []
  let cursor: string | undefined
  do {
    const page = await runtime.listSessions({ worktree, cursor })
    all.push(...page.sessions)
    cursor = page.cursor
  } while (cursor)
  return all
}

/** For commands that run no turn, and so need no model. Only a compensation needs the agent that `--agent` names. */
export async function withSessions<T>(
  flags: SessionFlags & Pick<AgentFlags, 'agent'>,
  work: (runtime: Runtime) => Promise<T>,
): Promise<T> {
  const agent = async (): Promise<Agent> => {
    if (flags.agent === undefined) throw new BelayError('no-agent', 'Name its module with --agent.')
    return (await import('./agent.ts')).importAgent(resolve(flags.agent))
  }
  // It needs no write log, and could get none under `belay exec`, whatever BELAY_RECORDING says.
  const runtime = await createRuntime({ dataDir: flags.dataDir, store: storeOf(flags), agent, recording: 'compare' })
  return work(runtime).finally(() => runtime.close())
}
