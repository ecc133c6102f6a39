import { createContext } from 'react'
import type { FileDiff, LoggedTurn, PendingPermission, StreamedCall } from '../../belay.ts'
import type { SessionCommands } from '../../hooks/use-commands.ts'
import { NOTHING_UNDONE } from '../../state/turns.ts'
import type { UndoTarget } from '../../state/undo.ts'

/** What the parts of a conversation need from around them. It does not change while text streams. */
export interface Scene {
  questions: PendingPermission[]
  undone: ReadonlySet<string>
  /** The log, by the id of each turn's prompt. Absent until it has loaded, and inside a sub-agent. */
  turns?: ReadonlyMap<string, LoggedTurn>
  /** Reads the diff of one file that a turn changed. Absent inside a sub-agent. */
  readDiff?(messageId: string, path: string): Promise<FileDiff | undefined>
  /** Absent while the session is busy, and inside a sub-agent. */
  onUndo?(target: UndoTarget): void
  onFork?(messageId: string): void
  /** Inside a sub-agent whose call has ended. */
  orphaned?: boolean
}

export const SceneContext = createContext<Scene>({ questions: [], undone: NOTHING_UNDONE })

export const CommandsContext = createContext<SessionCommands | undefined>(undefined)

/** It changes in every frame while arguments stream, so it is kept apart from the scene. */
export const StreamedCallsContext = createContext<readonly StreamedCall[]>([])
