import type { FileDiff } from '../messages/index.ts'
import { LocalFileSystemRuntime } from './local.ts'
import type { DiskUse, FileSystemRuntime, SnapshotState, SnapshotTarget } from './port.ts'
import type { SnapshotPatch, SnapshotTracker } from './tracker.ts'
import type { UndoOperations } from './undo-port.ts'

/** The owner of snapshots that are taken outside any session. */
const NO_SESSION = ''

/**
 * Snapshots of worktrees.
 *
 * @example
 * const fileSystem = new LocalFileSystemRuntime({ root: '/var/lib/my-agent' })
 * const snapshots = new SnapshotService(fileSystem)
 * const state = fileSystem.snapshotState({ worktree: '.' })
 * const hash = await snapshots.track(state)
 * await snapshots.restore(state, hash)
 */
export class SnapshotService {
  readonly fileSystem: FileSystemRuntime

  constructor(fileSystem: FileSystemRuntime) {
    this.fileSystem = fileSystem
  }

  /** All operations on one worktree. What they store is kept for `sessionId`. */
  tracker(state: SnapshotState, sessionId: string = NO_SESSION): SnapshotTracker {
    const { fileSystem } = this
    const target = { ...state, owner: sessionId }
    return {
      worktree: state.worktree,
      ...(fileSystem.runUndo &&
        !overridesOnlyRun(fileSystem) && { undo: bindUndo(fileSystem.runUndo.bind(fileSystem), target) }),
      ...(fileSystem.listing && { listing: fileSystem.listing.bind(fileSystem) }),
      track: () => fileSystem.run(target, 'track'),
      patch: (hash) => fileSystem.run(target, 'patch', hash),
      restore: (hash) => fileSystem.run(target, 'restore', hash),
      revert: (patches) => fileSystem.run(target, 'revert', patches),
      diff: (hash) => fileSystem.run(target, 'diff', hash),
      diffFull: (from, to) => fileSystem.run(target, 'diffFull', from, to),
      lastTree: () => fileSystem.run(target, 'lastTree'),
      baseline: (paths) => fileSystem.run(target, 'baseline', paths),
      changesSince: (baselines) => fileSystem.run(target, 'changesSince', baselines),
      diffChanges: (patches) => fileSystem.run(target, 'diffChanges', patches),
      planUndo: (patches, onConflict) => fileSystem.run(target, 'planUndo', patches, onConflict),
      apply: (changes) => fileSystem.run(target, 'apply', changes),
      share: (other) => fileSystem.run(target, 'share', other),
      release: () => fileSystem.run(target, 'release'),
    }
  }

  track(state: SnapshotState): Promise<string> {
    return this.tracker(state).track()
  }

  patch(state: SnapshotState, hash: string): Promise<SnapshotPatch> {
    return this.tracker(state).patch(hash)
  }

  restore(state: SnapshotState, hash: string): Promise<void> {
    return this.tracker(state).restore(hash)
  }

  revert(state: SnapshotState, patches: readonly SnapshotPatch[]): Promise<void> {
    return this.tracker(state).revert(patches)
  }

  diff(state: SnapshotState, hash: string): Promise<string> {
    return this.tracker(state).diff(hash)
  }

  diffFull(state: SnapshotState, from: string, to: string): Promise<FileDiff[]> {
    return this.tracker(state).diffFull(from, to)
  }

  /** Packs the snapshots of every worktree, and deletes what no session keeps. */
  gc(): Promise<DiskUse> {
    return this.fileSystem.gc()
  }
}

/** A subclass that guards or redirects `run` inherits `runUndo`, which must not be a way around it. */
function overridesOnlyRun({ run, runUndo }: FileSystemRuntime): boolean {
  return runUndo === LocalFileSystemRuntime.prototype.runUndo && run !== LocalFileSystemRuntime.prototype.run
}

function bindUndo(run: NonNullable<FileSystemRuntime['runUndo']>, target: SnapshotTarget): UndoOperations {
  return {
    beginCall: (...args) => run(target, 'beginCall', ...args),
    endCalls: (...args) => run(target, 'endCalls', ...args),
    dropCalls: (...args) => run(target, 'dropCalls', ...args),
    openLog: (...args) => run(target, 'openLog', ...args),
    readLog: (...args) => run(target, 'readLog', ...args),
    trimLog: (...args) => run(target, 'trimLog', ...args),
    closeLog: (...args) => run(target, 'closeLog', ...args),
    beginSweep: (...args) => run(target, 'beginSweep', ...args),
    endSweep: (...args) => run(target, 'endSweep', ...args),
    dropSweep: (...args) => run(target, 'dropSweep', ...args),
    isSmall: (...args) => run(target, 'isSmall', ...args),
    diffWithin: (...args) => run(target, 'diffWithin', ...args),
    planFiles: (...args) => run(target, 'planFiles', ...args),
    applyFiles: (...args) => run(target, 'applyFiles', ...args),
    cleanUp: (...args) => run(target, 'cleanUp', ...args),
    abandon: (...args) => run(target, 'abandon', ...args),
    absent: (...args) => run(target, 'absent', ...args),
    headsOf: (...args) => run(target, 'headsOf', ...args),
    planGit: (...args) => run(target, 'planGit', ...args),
    applyGit: (...args) => run(target, 'applyGit', ...args),
    addToTrash: (...args) => run(target, 'addToTrash', ...args),
    removeFromTrash: (...args) => run(target, 'removeFromTrash', ...args),
    listTrash: (...args) => run(target, 'listTrash', ...args),
    readTrash: (...args) => run(target, 'readTrash', ...args),
    dropPlans: (...args) => run(target, 'dropPlans', ...args),
    runsWithCommands: (...args) => run(target, 'runsWithCommands', ...args),
    endCommands: (...args) => run(target, 'endCommands', ...args),
    listCommands: (...args) => run(target, 'listCommands', ...args),
    startCommand: (...args) => run(target, 'startCommand', ...args),
    readCommand: (...args) => run(target, 'readCommand', ...args),
    stopCommand: (...args) => run(target, 'stopCommand', ...args),
    dropCommands: (...args) => run(target, 'dropCommands', ...args),
    adoptFrom: (...args) => run(target, 'adoptFrom', ...args),
  }
}
