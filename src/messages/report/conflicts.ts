// The wording of conflicts, for every planner.
import type { Conflict } from './undo.ts'

type Unplaced = Omit<Conflict, 'path'>

/** A conflict that holds for a whole patch, as it is said of one of its paths. */
export function conflictFor(path: string, conflict: Unplaced): Unplaced {
  return { ...conflict, message: `${path}: ${conflict.message}` }
}

export function editedConflict(path: string, how: 'changed' | 'deleted'): Unplaced {
  return { reason: 'edited', message: `${path} has been ${how} since.` }
}
