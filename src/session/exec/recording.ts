// The ways to find what a program changes.
import type { Baseline, CallChanges } from '../../messages/index.ts'
import type { ForegroundOptions, ForegroundProcess } from '../../process/index.ts'
import { spawnInForeground } from '../../process/index.ts'
import type { Accounted, ProgramCursor, ProgramRecord } from '../../record/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'
import { changedBetween } from './accounted.ts'

/** What the `belay exec` process holds while its program runs. */
export interface Recording {
  cursor: ProgramCursor
  spawn(command: string, args: readonly string[], options: ForegroundOptions): Promise<ForegroundProcess>
  close(): Promise<void>
}

export interface Reading {
  /** Oldest first. */
  patches: CallChanges[]
  next: ProgramCursor
  /** What `patches` hold that the reading from `next` may find again. */
  overlap?: Accounted | undefined
}

export async function beginComparing(operations: UndoOperations, text: string): Promise<Recording> {
  // Other sessions say what they change only while some call is open, and a baseline's call ends with its process.
  const listening = await operations.beginCall({ paths: [], text: '' })
  return {
    cursor: { baseline: await operations.beginCall({ text }) },
    spawn: spawnInForeground,
    close: () => operations.dropCalls([listening]),
  }
}

/** What has changed since the program's cursor. With `isLast`, nothing will be read after it. */
export async function readChanges(
  operations: UndoOperations,
  { cursor, label: text }: ProgramRecord,
  isLast: boolean,
): Promise<Reading> {
  const since = async (baseline: Baseline): Promise<CallChanges[]> =>
    [await operations.endCalls([baseline], text)].flat()
  const first = await since(cursor.baseline)
  if (isLast || !first.some(hasNews)) return { patches: first, next: cursor }
  // The program goes on writing. So the next baseline comes before the comparison that counts, and nothing falls between.
  const baseline = await operations.beginCall({ text })
  const patches = await since(cursor.baseline)
  return { patches, next: { baseline }, overlap: changedBetween(first, patches) }
}

export function hasNews({ changes, outside = [], git = [], uncovered }: CallChanges): boolean {
  return changes.length + outside.length + git.length + uncovered.length > 0
}
