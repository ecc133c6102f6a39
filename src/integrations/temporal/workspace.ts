// Both ends of a job in a remote workspace. An API node needs no link of its own, so the keys can stay on the workers.

import { BelayError, LINK_DOWN, type SessionInfo } from '../../messages/index.ts'
import type { FarOperations, RemoteWorkspace } from '../../remote/index.ts'

export type WorkspaceRequest =
  | { method: 'locate'; worktree: string }
  | { method: 'placesChangedAt'; worktree: string; paths: readonly string[] }
  | { method: 'files'; sessionId: string; worktree: string; name: FilesMethod; args: unknown[] }

type FilesMethod = keyof Pick<FarOperations, 'run' | 'runUndo' | 'reach' | 'catchUp' | 'forget'>

type Located = Pick<RemoteWorkspace, 'host' | 'root'> & { worktree: string }

/** A workspace for all but turns, which only workers run. Its `host` and `root` are known once it has located a folder. */
export function relayedWorkspace(
  given: SessionInfo,
  relay: (info: SessionInfo, request: WorkspaceRequest) => Promise<unknown>,
): RemoteWorkspace {
  let info = given
  // Without a worker, the link is as good as down: a stop or a read goes on, and the files are left for later.
  const send = <Value>(request: WorkspaceRequest): Promise<Value> =>
    (relay(info, request) as Promise<Value>).catch((error: BelayError) => {
      const isDown = ['no-worker', 'temporal-failed'].includes(error.code)
      throw isDown ? new BelayError(LINK_DOWN.unreachable, error.message, { cause: error }) : error
    })
  const nothing = async (): Promise<void> => {}
  const onlyInTurns = (): never => {
    throw new BelayError('unsupported', 'An API node runs no tools. Its workers do.')
  }
  const workspace = {
    host: info.workspace?.host ?? '',
    root: '/',
    close: nothing,
    disconnect: nothing,
    [Symbol.asyncDispose]: nothing,
    toolsFor: onlyInTurns,
    findPlaces: onlyInTurns,
    // Like the snapshots on the workers' own disks, these are collected from a machine that has them.
    gc: async () => ({ before: 0, after: 0 }),
    async locate(folder) {
      const { worktree, host, root } = await send<Located>({ method: 'locate', worktree: folder })
      Object.assign(workspace, { host, root })
      // A new session is now stored as a remote one, and a worker keeps the link only for such a session.
      info = { ...info, worktree, workspace: info.workspace ?? { host, sessionId: info.id } }
      return worktree
    },
    placesChangedAt: (worktree, paths) => send({ method: 'placesChangedAt', worktree, paths }),
    operationsFor(sessionId, worktree) {
      const call = <Value>(name: FilesMethod, ...args: unknown[]): Promise<Value> =>
        send({ method: 'files', sessionId, worktree, name, args })
      return {
        run: (operation, args) => call('run', operation, args),
        runUndo: (operation, args) => call('runUndo', operation, args),
        reach: () => call('reach'),
        catchUp: () => call('catchUp'),
        forget: (baselines) => void (baselines.length > 0 && call('forget', baselines).catch(() => {})),
        isLogOpen: () => false,
        isSetId: onlyInTurns,
        expectReading: onlyInTurns,
        expectSummary: onlyInTurns,
        endTurn: onlyInTurns,
      }
    },
  } satisfies RemoteWorkspace as RemoteWorkspace
  return workspace
}

export async function performInWorkspace(workspace: RemoteWorkspace, request: WorkspaceRequest): Promise<unknown> {
  const { host, root } = workspace
  if (request.method === 'locate') return { host, root, worktree: await workspace.locate(request.worktree) }
  if (request.method === 'placesChangedAt') return workspace.placesChangedAt(request.worktree, request.paths)
  const files = workspace.operationsFor(request.sessionId, request.worktree)
  return Reflect.apply(files[request.name], files, request.args)
}
