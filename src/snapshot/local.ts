import { existsSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import {
  type Baseline,
  BelayError,
  type CallChanges,
  type Changes,
  type PathChange,
  toBelayError,
} from '../messages/index.ts'
import { noteOwnData, packageFile } from '../process/index.ts'
import { atMost, warn } from '../scope/index.ts'
import { endBackgroundCommands, hasBackgroundCommands } from '../workspace/background.ts'
import { CommandHost } from '../workspace/commands/index.ts'
import type { Workspace } from '../workspace/index.ts'
import { realPathOf } from './files.ts'
import { ownFilesIn } from './own-files.ts'
import type {
  DiskUse,
  FileSystemRuntime,
  IgnoredOptions,
  SnapshotLimits,
  SnapshotOperations,
  SnapshotState,
  SnapshotTarget,
} from './port.ts'
import { markBesideApp } from './recording/beside-app.ts'
import { repositoryPathOf } from './repository/location.ts'
import { Presence } from './repository/presence.ts'
import type { StoredBaseline } from './scan/baseline.ts'
import type { WorktreeSettings } from './scan/worktree.ts'
import type { CallDescription, LogOptions, LogPosition, LogReading, UndoOperations } from './undo-port.ts'
import { ThreadPool } from './worker/pool.ts'
import { type Job, MAX_TOUCHED } from './worker/protocol.ts'
import { canStartThreads } from './worker/thread.ts'
import { closeLog, cutLog, isRecording, openLog } from './write-log/open-logs.ts'

export interface LocalFileSystemOptions {
  /** The data folder. Snapshots go in its `snapshots` folder. */
  root: string
  limits?: Partial<SnapshotLimits> | undefined
  ignored?: IgnoredOptions | undefined
  /** Whether to record git's state around commands. True by default. */
  git?: boolean | undefined
}

type Operation = Job['operation']
type ThreadName = 'passes' | 'paths' | 'packing'

const DEFAULT_LIMITS: Required<SnapshotLimits> = {
  maxFileBytes: 64 * 2 ** 20,
  maxFiles: 500_000,
  maxTotalBytes: 2 * 2 ** 30,
  maxIgnoredFiles: 20_000,
  maxIgnoredBytes: 256 * 2 ** 20,
  maxLoggedBytes: 4 * 2 ** 30,
  maxLoggedFileBytes: 2 ** 30,
}
const FULL_PASS_OPERATIONS: readonly Operation[] = [
  'track',
  'patch',
  'restore',
  'revert',
  'diff',
  'lastTree',
  'beginSweep',
  'endSweep',
]
const CLOSE_WAIT_MS = 60_000
/** `close` waits for these operations to finish, for up to `CLOSE_WAIT_MS`. It interrupts all others. */
const UNINTERRUPTIBLE_OPERATIONS: readonly Operation[] = [
  'apply',
  'applyFiles',
  'applyGit',
  'cleanUp',
  'abandon',
  'restore',
  'revert',
  'share',
  'release',
]

/** Snapshots of folders on this machine. The work is done in worker threads, which start when they are needed. */
export class LocalFileSystemRuntime implements FileSystemRuntime {
  readonly root: string
  readonly #settings: WorktreeSettings
  readonly #commands: CommandHost
  readonly #threads: Record<ThreadName, ThreadPool>
  readonly #uninterruptible = new Set<Promise<unknown>>()
  /** For each repository, the paths that have changed since its last full pass. `lastTree` rereads only these. */
  readonly #touched = new Map<string, Set<string>>()
  #presence: Presence | undefined
  #closed = false

  constructor({ root, limits, ignored = {}, git = true }: LocalFileSystemOptions) {
    if (typeof root !== 'string' || !root) throw new BelayError('invalid-option', 'root must be the path of a folder.')
    this.root = realPathOf(resolve(root))
    noteOwnData(this.root)
    const settings = { root: this.root, limits: checkLimits(limits), ignored: checkPatterns(ignored), git }
    this.#settings = settings
    this.#commands = new CommandHost(this.root)
    this.#threads = {
      passes: new ThreadPool(settings),
      paths: new ThreadPool(settings),
      packing: new ThreadPool(settings),
    }
    // A runtime that never takes a snapshot must not create a data folder.
    if (existsSync(this.root)) this.#enter()
  }

  snapshotState(options?: { worktree?: string | undefined }): SnapshotState {
    // All work on a worktree begins here, so a bundle that could not record it is refused before any file changes.
    for (const name of ['#snapshot-worker', '#write-log-recorder', '#write-log-thread'] as const) packageFile(name)
    const real = realPathOf(resolve(options?.worktree ?? '.'))
    return { worktree: real, repository: repositoryPathOf(this.root, real) }
  }

  run<Name extends keyof SnapshotOperations>(
    target: SnapshotTarget,
    operation: Name,
    ...args: Parameters<SnapshotOperations[Name]>
  ): ReturnType<SnapshotOperations[Name]> {
    return this.#send(target, operation, withoutNulls(args)) as ReturnType<SnapshotOperations[Name]>
  }

  runUndo<Name extends keyof UndoOperations>(
    target: SnapshotTarget,
    operation: Name,
    ...args: Parameters<UndoOperations[Name]>
  ): ReturnType<UndoOperations[Name]> {
    return this.#runUndo(target, operation, withoutNulls(args)) as ReturnType<UndoOperations[Name]>
  }

  /** @internal */
  listing(workspace: Workspace): Workspace {
    return this.#commands.listing(workspace)
  }

  /** A store that cannot be packed is named, in the result and in a warning, and the others are packed all the same. */
  async gc(): Promise<DiskUse> {
    this.#commands.gc()
    const folder = join(this.root, 'snapshots')
    const total: DiskUse = { before: 0, after: 0 }
    for (const name of existsSync(folder) ? await readdir(folder) : []) {
      if (!/^[0-9a-f]{24}$/.test(name)) continue
      const target = { worktree: '', repository: join(folder, name), owner: '' }
      try {
        const { before, after, repaired } = (await this.#send(target, 'gc', [])) as DiskUse
        total.before += before
        total.after += after
        if (repaired) total.repaired = [...(total.repaired ?? []), ...repaired]
      } catch (error) {
        const { code, message } = toBelayError(error, 'snapshot-failed')
        if (code === 'snapshot-closed' || code === 'git-missing') throw error
        total.failed = [...(total.failed ?? []), { repository: target.repository, code, message }]
        warn(`Packing ${target.repository}`, error)
      }
    }
    // That is no damage: this Belay is too old for the data folder.
    const newer = total.failed?.find(({ code }) => code === 'store-newer')
    if (newer) throw new BelayError(newer.code, newer.message)
    return total
  }

  /** Ends the app's commands and the threads. A change to the worktree that is under way is finished first. */
  async close(): Promise<void> {
    this.#closed = true
    await this.#commands.close()
    await atMost(CLOSE_WAIT_MS, Promise.allSettled(this.#uninterruptible))
    await Promise.all(Object.values(this.#threads).map((thread) => thread.close()))
    this.#presence?.leave()
  }

  /** Keeps a restore out of the data folder, and throws if one is under way. */
  #enter(): void {
    try {
      this.#presence ??= new Presence(this.root, 'runtime')
    } catch (error) {
      // A folder that cannot be written is reported by the first snapshot.
      if (error instanceof BelayError) throw error
    }
  }

  /** Processes belong to this thread, so the operations on them stay here. */
  async #runUndo(target: SnapshotTarget, operation: keyof UndoOperations, args: unknown[]): Promise<unknown> {
    switch (operation) {
      case 'openLog': {
        const options = args[0] as LogOptions
        const leaveOut = [...ownFilesIn('/'), ...(options.leaveOut ?? [])]
        return openLog(target, this.#settings, { ...options, leaveOut })
      }
      case 'readLog':
        return this.#readLog(target, ...(args as Parameters<UndoOperations['readLog']>))
      case 'endCalls': {
        const [baselines, text] = args as Parameters<UndoOperations['endCalls']>
        const patch = (await this.#send(target, operation, args)) as CallChanges
        return markBesideApp(patch, baselines, text, () => this.#commands.listOf(target.owner))
      }
      case 'closeLog':
        return closeLog((args[0] as LogPosition).id)
      case 'endCommands':
        return (await Promise.all((args[0] as string[]).map(endBackgroundCommands))).flat()
      case 'runsWithCommands': {
        const runIds = args[0] as string[]
        const running = await Promise.all(runIds.map(hasBackgroundCommands))
        return runIds.filter((_, index) => running[index])
      }
      case 'listCommands':
      case 'startCommand':
      case 'readCommand':
      case 'stopCommand':
      case 'dropCommands':
        if (operation === 'startCommand' && !this.#closed) this.#enter()
        return Reflect.apply(this.#commands.operationsOn(target.owner, target.worktree)[operation], undefined, args)
      default:
        return this.#send(target, operation, args)
    }
  }

  async #readLog(
    target: SnapshotTarget,
    position: LogPosition,
    text: string,
    baselines: readonly Baseline[] = [],
  ): Promise<LogReading> {
    const since = Date.now()
    const cut = await cutLog(position.id)
    const isDead = !isRecording(position.id)
    // Most commands write nothing, and then no thread is needed.
    if (cut?.segments === position.segment && cut.missed.length + baselines.length === 0)
      return { patches: [], next: { ...position, since }, unfinished: [], touched: [], isDead }
    const reading = (await this.#send(target, 'readLog', [position, text, baselines, cut])) as LogReading
    for (const { changes } of reading.patches) this.#touch(target.repository, changes)
    const patches = reading.patches.map((patch) =>
      markBesideApp(patch, baselines, text, () => this.#commands.listOf(target.owner)),
    )
    return { ...reading, patches, isDead }
  }

  async #send(target: SnapshotTarget, operation: Operation, args: unknown[]): Promise<unknown> {
    if (this.#closed) throw new BelayError('snapshot-closed', 'The file system runtime is closed. Make a new one.')
    this.#enter()
    const { repository } = target
    const thread = threadFor(operation, args)
    // Ending a sweep for the second time makes no pass.
    const isPass = thread === 'passes' && operation !== 'endSweep'
    const touched = isPass ? [...(this.#touched.get(repository) ?? [])] : []
    if (isPass) this.#touched.set(repository, new Set())
    // A command may delete this process's current folder, and Node can start no thread after that.
    const prepared = operation === 'beginCall' && thread === 'passes' && this.#usable('paths').prepare()
    const running = this.#usable(thread).run({
      operation,
      target,
      args,
      touched,
      ownFiles: target.worktree ? ownFilesIn(target.worktree) : [],
    })
    if (UNINTERRUPTIBLE_OPERATIONS.includes(operation)) this.#uninterruptible.add(running)
    const [value] = await Promise.all([running.finally(() => this.#uninterruptible.delete(running)), prepared])
    if (operation === 'apply' || operation === 'applyFiles') this.#touch(repository, args[0] as PathChange[])
    if ((operation === 'changesSince' || operation === 'endCalls') && thread === 'paths')
      this.#touch(repository, (value as Changes).changes)
    return value
  }

  /** Once the process's current folder is deleted, a thread that runs already does the work of one that cannot start. */
  #usable(name: ThreadName): ThreadPool {
    const wanted = this.#threads[name]
    if (wanted.isRunning || canStartThreads()) return wanted
    const running = Object.values(this.#threads).find(({ isRunning }) => isRunning)
    if (running) return running
    const advice = 'Change to a folder that exists, and try again.'
    throw new BelayError('snapshot-failed', `No thread can start, as the current folder has been deleted. ${advice}`)
  }

  #touch(repository: string, changes: readonly PathChange[]): void {
    const touched = this.#touched.get(repository)
    for (const { path } of changes) if (touched && touched.size <= MAX_TOUCHED) touched.add(path)
  }
}

/** JSON turns an argument that was left out into null. No operation gives null a meaning of its own. */
function withoutNulls(args: unknown[]): unknown[] {
  return args.map((arg) => arg ?? undefined)
}

/** Chooses one of three kinds of thread, so that declared paths never wait for a full pass, and neither waits for packing. */
function threadFor(operation: Operation, [first, , third]: unknown[]): ThreadName {
  if (operation === 'gc' || operation === 'release') return 'packing'
  if (operation === 'baseline') return first ? 'paths' : 'passes'
  if (operation === 'beginCall') return (first as CallDescription).paths ? 'paths' : 'passes'
  if (operation === 'changesSince' || operation === 'endCalls' || operation === 'readLog') {
    const baselines = (operation === 'readLog' ? third : first) as StoredBaseline[]
    return baselines.some(({ kind }) => kind === 'full') ? 'passes' : 'paths'
  }
  return FULL_PASS_OPERATIONS.includes(operation) ? 'passes' : 'paths'
}

function checkLimits(given: Partial<SnapshotLimits> = {}): Required<SnapshotLimits> {
  const limits = { ...DEFAULT_LIMITS, maxLoggedFileBytes: given.maxFileBytes ?? DEFAULT_LIMITS.maxLoggedFileBytes }
  for (const name of Object.keys(limits) as (keyof SnapshotLimits)[]) {
    const value = given[name] ?? limits[name]
    if (typeof value !== 'number' || !(value > 0)) {
      throw new BelayError('invalid-option', `limits.${name} must be a number above 0, not ${String(value)}.`)
    }
    limits[name] = value
  }
  return limits
}

function checkPatterns({ skip = [], cover = [] }: IgnoredOptions): Required<IgnoredOptions> {
  if ([skip, cover].every((list) => Array.isArray(list) && list.every((pattern) => typeof pattern === 'string')))
    return { skip, cover }
  throw new BelayError('invalid-option', 'ignored.skip and ignored.cover must be arrays of patterns, as in .gitignore.')
}
