import { currentScope } from '../scope/index.ts'
import { WORKSPACE } from './key.ts'
import { localWorkspace } from './local/index.ts'
import type { Workspace } from './workspace.ts'

/** The workspace of the current tool call. By default, it is this machine. */
export function currentWorkspace(): Workspace {
  return WORKSPACE.get(currentScope()) ?? localWorkspace
}
