import type { UndoOperations } from '../../snapshot/index.ts'
import { fileChanges } from './files.ts'
import { gitChanges } from './git.ts'
import type { ChangeKind } from './kind.ts'
import { trashing } from './trash.ts'

/** The kinds of change, in the order in which they are applied. `operations` is called only if there is work to do. */
export function kindsOf(operations: () => UndoOperations): ChangeKind[] {
  return [
    trashing(operations),
    gitChanges(operations, 'removed'),
    fileChanges(operations),
    gitChanges(operations, 'others'),
  ]
}
