import type { CallStatus } from '../outcome.ts'

/** Says that a call may have changed the world. It is stored before the call runs. */
export interface EffectPart {
  id: string
  type: 'effect'
  /** The id of the `tool` part of this message that it came from, which for a sub-agent's call is the outermost one. */
  calls: string[]
  callId: string
  name: string
  /** The tool's name and the start of its arguments, for people and for the model. */
  label: string
  /**
   * `redoable` has `undo` and `redo`, and `undoable` has `undo` alone. `undeclared` says nothing of itself. `files` is
   * undeclared too, but was seen to change files, so like a command it is taken for a tool that works on those.
   */
  kind: 'redoable' | 'undoable' | 'irreversible' | 'undeclared' | 'files'
  /** Absent while the call runs, if it never got to store its end, and where its `tool` part says all that is needed. */
  status?: CallStatus
  /** Present if the tool has `undo`. */
  undo?: Compensation
  /** The prompt of its turn, if an undo of the conversation deleted that turn and left this effect. */
  movedFrom?: string
}

/** All that a tool's `undo` needs, in any later process. */
export interface Compensation {
  /** The `key` that `execute` got. */
  key: string
  /** The arguments that the call ran with. */
  args: unknown
  /** The same in V8's format, as base64, where JSON would change them. */
  exactArgs?: string
  details?: unknown
  /** For a sub-agent's call: the tools that lead to it, outermost first, and the name of its agent. */
  via?: string[]
  agent?: string
  /** It ran with another context than the session's metadata. */
  ownContext?: true
}
