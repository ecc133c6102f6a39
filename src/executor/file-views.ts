import type { FileView, Message } from '../messages/index.ts'
import { ScopeKey } from '../scope/index.ts'

/** Set on a run. A sub-agent has a conversation of its own, and so its own idea of each file. */
export const CONVERSATION = new ScopeKey<{ readonly messages: readonly Message[] }>()

/** Set on a running call. What a file tool adds to it is stored with the call's result. */
export const FILE_VIEWS = new ScopeKey<FileView[]>()
