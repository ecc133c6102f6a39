import type { AbandonReport, Conflict, GitChange, PathChange } from '../messages/index.ts'
import { BelayError, changesFile, conflictFor, editedConflict, within } from '../messages/index.ts'
import type { FilePlan, FilePlanRequest, SnapshotTracker, UndoOperations } from '../snapshot/index.ts'

/** A tracker's operations for undo. If its file system has no `runUndo`, they are built on the tracker's own methods. */
export function undoOperationsOf(tracker: SnapshotTracker): UndoOperations {
  return tracker.undo ?? basicOperations(tracker)
}

export function requireTracker(tracker: SnapshotTracker | undefined, sessionId: string): SnapshotTracker {
  if (tracker) return tracker
  throw new BelayError('not-bound', `No worktree is bound to the session ${sessionId}, so its files cannot be reached.`)
}

export const BASIC_FILE_SYSTEM_NOTE =
  "This session's file system has no runUndo. So there is no trash, git's state and changes to ignored files are not " +
  'taken back, open files are not noticed, and background commands are not ended.'

export function allUnknown(changes: readonly PathChange[], git: readonly GitChange[]): AbandonReport['files'] {
  return [...changes.filter(changesFile), ...git].map(({ path }) => ({ path, state: 'unknown' }))
}

function basicOperations(tracker: SnapshotTracker): UndoOperations {
  const nothing = async (): Promise<void> => {}
  const unsupported = (what: string) => async (): Promise<never> => {
    throw new BelayError('unsupported', `This session's file system has no runUndo, so it cannot ${what}.`)
  }
  return {
    beginCall: ({ paths }) => tracker.baseline(paths),
    endCalls: (baselines) => tracker.changesSince(baselines),
    dropCalls: nothing,
    openLog: async () => ({ unavailable: "this session's file system has no runUndo" }),
    readLog: unsupported('read a write log'),
    trimLog: nothing,
    closeLog: nothing,
    beginSweep: nothing,
    endSweep: async () => ({ changes: [], uncovered: [] }),
    dropSweep: nothing,
    isSmall: async () => true,
    diffWithin: async (patches, limits) => within(await tracker.diffChanges(patches), limits),
    planFiles: (request) => planWithTracker(tracker, request),
    applyFiles: (changes) => tracker.apply(changes),
    cleanUp: nothing,
    abandon: async (changes, git) => ({ files: allUnknown(changes, git) }),
    absent: (paths) => absentWithTracker(tracker, paths),
    headsOf: async () => ({}),
    planGit: unsupported("take back git's state. Pass git: false"),
    applyGit: unsupported("take back git's state"),
    addToTrash: nothing,
    removeFromTrash: async () => 0,
    listTrash: async () => [],
    readTrash: unsupported('keep a trash'),
    dropPlans: nothing,
    runsWithCommands: async () => [],
    endCommands: async () => [],
    listCommands: unsupported('list background commands'),
    startCommand: unsupported('start a command'),
    readCommand: unsupported("read a command's output"),
    stopCommand: unsupported('end a command'),
    dropCommands: nothing,
    adoptFrom: unsupported("move a session's snapshots"),
  }
}

async function planWithTracker(tracker: SnapshotTracker, { steps, onConflict }: FilePlanRequest): Promise<FilePlan> {
  const patches = steps.map(({ changes, conflict }) => ({ changes, uncertain: conflict !== undefined }))
  const cautious = await tracker.planUndo(patches)
  const forced = cautious.conflicts.length > 0 ? await tracker.planUndo(patches, 'overwrite') : cautious
  const { changes, restored, merged, conflicts } = onConflict === 'overwrite' ? forced : cautious
  const left = conflicts.filter((path) => !changes.some((change) => change.path === path))
  const conflictAt = (path: string): Conflict => {
    const known = steps.find(
      ({ changes, conflict }) => conflict && changes.some((change) => change.path === path),
    )?.conflict
    return {
      path,
      ...(known ? conflictFor(path, known) : editedConflict(path, 'changed')),
      ...(onConflict && { resolution: left.includes(path) ? 'skip' : 'overwrite' }),
    }
  }
  return {
    changes,
    restored,
    merged,
    left,
    conflicts: conflicts.map(conflictAt),
    digest: JSON.stringify([cautious, forced]),
  }
}

/** A tracker cannot be asked what exists. But undoing a made-up creation conflicts exactly where something does. */
async function absentWithTracker(tracker: SnapshotTracker, paths: readonly string[]): Promise<string[]> {
  const changes = paths.map((path) => ({ path, after: { mode: 0, hash: '' } }))
  const { conflicts } = await tracker.planUndo([{ changes }])
  return paths.filter((path) => !conflicts.includes(path))
}
