import type { Message } from '../messages/index.ts'
import { ScopeKey } from '../scope/index.ts'

/** Lets a file tool and the recorder of its call agree on whether a private file's content may be shown. */
export interface Disclosure {
  /** The conversation that the call's patch goes into. */
  readonly messages: readonly Message[]
  /** The tool adds a path whose content is in that conversation, both before and after its change. */
  readonly paths: Set<string>
}

/** Set on a call that is being recorded. */
export const DISCLOSURE = new ScopeKey<Disclosure>()
