import { ScopeKey } from '../scope/index.ts'
import type { Workspace } from './workspace.ts'

/** Set this on a scope, such as a run's, to give another workspace to every tool call under it. */
export const WORKSPACE = new ScopeKey<Workspace>()
