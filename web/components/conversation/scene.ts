import { createContext } from 'react'
import type { PendingPermission, RevertMark } from '../../belay.ts'
import { NOTHING_UNDONE } from '../../state/turns.ts'

/** What the parts of a conversation need from around them. It does not change while text streams. */
export interface Scene {
  questions: PendingPermission[]
  undone: ReadonlySet<string>
  /** The paths that the pending undo left alone. */
  skipped?: string[]
  /** Absent while the session is busy, and inside a sub-agent. */
  onUndo?(target: RevertMark): void
  onFork?(messageId: string): void
  /** Inside a sub-agent whose call has ended. */
  orphaned?: boolean
}

export const SceneContext = createContext<Scene>({ questions: [], undone: NOTHING_UNDONE })
