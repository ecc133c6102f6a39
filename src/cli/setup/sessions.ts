import { dirname, resolve } from 'node:path'
import type { Agent } from '../../agent/index.ts'
import { BelayError } from '../../messages/index.ts'
import { createRuntime, type Runtime, type Session } from '../../session/index.ts'
import { UsageError } from '../exit.ts'
import { howToFinish, howToMove } from '../history/advice.ts'
import { fileName } from '../render/words.ts'
import type { AgentFlags, SessionFlags } from './flags.ts'
import { isWithin, notAFolder } from './folders.ts'
import { assertReachable, isOfThisMachine, isWorkFolder, placeName, realWorkPath, workPlaceOf } from './places.ts'
import { type ListedSession, latestSession, type SessionChoice } from './session-choice.ts'
import { fileSystemOf, storeOf } from './storage.ts'
import { belay, farWorkspace } from './workspace.ts'

/** The session that `--session` names, or else the choice in the nearest folder that has one, as git finds its root. */
export async function findSession(runtime: Runtime, flags: SessionFlags, choose = latestSession): Promise<Session> {
  if (flags.session !== undefined) return openNamed(runtime, flags.session)
  const start = await workPlaceOf(flags)
  const exists = await isWorkFolder(start)
  const open = (id: string, worktree: string): Promise<Session> => {
    if (worktree !== start) console.error(`Using the session of ${fileName(worktree)}.`)
    return runtime.openSession(id)
  }
  let passedOver: { id: string; worktree: string } | undefined
  // From a missing folder the search covers only missing ones, so that a typing mistake finds no session above it.
  for (let worktree = start; exists || !(await isWorkFolder(worktree)); worktree = dirname(worktree)) {
    const sessions = await listAll(runtime, worktree)
    const chosen = await choose(runtime, sessions, worktree)
    if (chosen) return open(chosen.id, worktree)
    if (sessions[0]) passedOver ??= { id: sessions[0].id, worktree }
    if (worktree === dirname(worktree)) break
  }
  if (passedOver) return open(passedOver.id, passedOver.worktree)
  if (!exists) throw notAFolder(flags.cwd ?? start)
  throw await noSessionIn(runtime, start)
}

/** Points to a session that has the same path on another machine, since a flag may have been forgotten. */
async function noSessionIn(runtime: Runtime, worktree: string): Promise<BelayError> {
  const host = (await runtime.listSessions({ worktree, limit: 1 })).sessions[0]?.workspace?.host
  const hint = host === undefined ? '' : ` That path has one on ${fileName(host)}, which needs its --workspace.`
  const where = placeName(worktree, farWorkspace())
  return new BelayError('session-not-found', `There is no session in ${where}.${hint} See belay sessions --all.`)
}

async function openNamed(runtime: Runtime, id: string): Promise<Session> {
  const session = await runtime.openSession(id)
  const info = await session.info()
  assertReachable(info)
  // A container that is made anew gets another name, so this is no reason to refuse.
  if (!isOfThisMachine(info)) {
    const [was, is] = [info.workspace?.host, farWorkspace()?.host].map((host) => fileName(host ?? ''))
    console.error(`The session was made on ${was}, and this workspace is on ${is}.`)
  }
  return session
}

/** Moves the session if its folder is gone and both `--session` and `--cwd` are given. */
export async function followMove(session: Session, flags: SessionFlags): Promise<void> {
  const { worktree } = await session.info()
  if (flags.session === undefined || flags.cwd === undefined || worktree === undefined) return
  if (await isWorkFolder(worktree)) return
  const folder = await workPlaceOf(flags)
  // A folder above the missing one is not its new name, and an undo there would scatter the project's files.
  if (!(await isWorkFolder(folder)) || isWithin(folder, await realWorkPath(worktree))) return
  await session.move(folder)
  console.error(`The session has moved from ${fileName(worktree)} to ${fileName(folder)}.`)
}

/** The session to act on. Its folder may be missing, but `--cwd` may not name another. */
export async function sessionFor(runtime: Runtime, flags: SessionFlags, choose?: SessionChoice): Promise<Session> {
  const session = await findSession(runtime, flags, choose)
  await followMove(session, flags)
  if (flags.cwd === undefined) return session
  const { worktree = await workPlaceOf({}) } = await session.info()
  const place = await workPlaceOf(flags)
  if (isWithin(await realWorkPath(worktree), place)) return session
  if (!(await isWorkFolder(place))) throw notAFolder(flags.cwd)
  throw new UsageError(`The session works in ${worktree}, not in ${place}. Leave --cwd out.`)
}

/** The folder in which a session's next turn runs. */
export async function worktreeOf(session: Session): Promise<string> {
  const { worktree = await workPlaceOf({}), unfinishedUndo } = (await session.state()).info
  if (await isWorkFolder(worktree)) return worktree
  if (unfinishedUndo) {
    const advice = [howToFinish(session.id), howToMove(session.id)]
    throw new BelayError('undo-unfinished', [unfinishedUndo.message, ...advice].join('\n'))
  }
  const advice = `If the agent deleted it: ${belay()}undo -s ${session.id}\n${howToMove(session.id)}`
  throw new BelayError(
    'invalid-worktree',
    `The session works in ${worktree}, which is gone. Put it back to go on.\n${advice}`,
  )
}

/** The sessions of a folder on the machine that the command works on, or of all folders, the latest first. */
export async function listAll(runtime: Runtime, worktree: string | undefined): Promise<ListedSession[]> {
  const all: ListedSession[] = []
  let cursor: string | undefined
  do {
    const page = await runtime.listSessions({ worktree, cursor })
    all.push(...page.sessions.filter((info) => worktree === undefined || isOfThisMachine(info)))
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
    return (await import('./agent/load.ts')).importAgent(resolve(flags.agent))
  }
  // It needs no write log, and could get none under `belay exec`, whatever BELAY_RECORDING says.
  const runtime = await createRuntime({
    dataDir: flags.dataDir,
    store: storeOf(flags),
    fileSystem: flags.configuredUndo && fileSystemOf(flags),
    workspace: farWorkspace(),
    agent,
    recording: 'compare',
  })
  return work(runtime).finally(() => runtime.close())
}
