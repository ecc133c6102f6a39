import type { SessionInfo } from '../../messages/index.ts'
import { newRecord, sessionExists } from '../../record/index.ts'
import type { Services } from '../services.ts'

/** Stores a new session in the workspace that the runtime has for it. Returns false if there is none. */
export async function createInWorkspace(
  { store, workspaces }: Services,
  asked: Pick<SessionInfo, 'id'> & Partial<SessionInfo>,
  needsLog: boolean,
  check: ((info: SessionInfo) => void) | undefined,
): Promise<boolean> {
  if (!workspaces.areUsed) return false
  const { info } = newRecord(asked)
  // A function that starts a container for each id must not be asked for another session's.
  if (await store.get(info.id)) throw sessionExists(info.id)
  const workspace = await workspaces.ask(info)
  if (!workspace) return false
  try {
    const worktree = await workspace.locate(asked.worktree ?? '.', needsLog)
    const record = newRecord({ ...asked, worktree, workspace: { host: workspace.host, sessionId: info.id } })
    check?.(record.info)
    await store.create(record)
    workspaces.adopt(record.info, workspace)
    return true
  } catch (error) {
    await workspaces.disconnectUnlessUsed(workspace)
    throw error
  }
}
