import { currentScope, ScopeKey } from '../scope/index.ts'
import { localWorkspace } from './local/index.ts'
import type { Workspace } from './workspace.ts'

/** Set this on a scope, such as a session's, to give another workspace to every tool call under it. */
export const WORKSPACE = new ScopeKey<Workspace>()

/** The workspace of the current tool call. By default, it is this machine. */
export function currentWorkspace(): Workspace {
  return WORKSPACE.get(currentScope()) ?? localWorkspace
}
