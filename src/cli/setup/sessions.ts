import { realpathSync, statSync } from 'node:fs'
import { BelayError } from '../../messages/index.ts'
import { createRuntime, type Runtime, type Session } from '../../session/index.ts'
import { UsageError } from '../exit.ts'
import type { SessionFlags } from './flags.ts'
import { storeOf } from './storage.ts'

/** The real path of `--cwd`, so that a folder has the same sessions by whichever path it is reached. */
export function folderOf({ cwd = '.' }: SessionFlags): string {
  if (isFolder(cwd)) return realpathSync(cwd)
  throw new UsageError(`--cwd names "${cwd}", which is not a folder.`)
}

/** The session that `--session` names, or else the latest of the folder. */
export async function findSession(runtime: Runtime, flags: SessionFlags): Promise<Session> {
  if (flags.session !== undefined) return runtime.openSession(flags.session)
  const worktree = folderOf(flags)
  const [latest] = (await runtime.listSessions({ worktree, limit: 1 })).sessions
  if (latest) return runtime.openSession(latest.id)
  throw new BelayError('session-not-found', `There is no session in ${worktree}. See belay sessions --all.`)
}

/** A session goes on in the folder where it began. */
export async function worktreeOf(session: Session, flags: SessionFlags): Promise<string> {
  const { worktree = folderOf({}) } = await session.info()
  if (!isFolder(worktree)) {
    throw new BelayError('invalid-worktree', `The session works in ${worktree}, which is gone. Put it back to go on.`)
  }
  if (flags.cwd === undefined || folderOf(flags) === realpathSync(worktree)) return worktree
  throw new UsageError(`The session works in ${worktree}, not in ${folderOf(flags)}. Leave --cwd out.`)
}

/** For commands that run no turn, and so need no model. */
export async function withSessions<T>(flags: SessionFlags, work: (runtime: Runtime) => Promise<T>): Promise<T> {
  const agent = () => Promise.reject(new BelayError('no-agent', 'This command runs no turn.'))
  const runtime = await createRuntime({ dataDir: flags.dataDir, store: storeOf(flags), agent })
  return work(runtime).finally(() => runtime.close())
}

function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false
}
