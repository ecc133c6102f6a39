import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { BelayError, type Changes, type PathChange } from '../messages/index.ts'
import { realPathOf } from './files.ts'
import type {
  DiskUse,
  FileSystemRuntime,
  SnapshotLimits,
  SnapshotOperations,
  SnapshotState,
  SnapshotTarget,
} from './port.ts'
import type { Note } from './scan/baseline.ts'
import type { Job } from './worker/protocol.ts'
import { Lane } from './worker/thread.ts'

export interface LocalFileSystemOptions {
  /** The data folder. Snapshots go in its `snapshots` folder. */
  root: string
  limits?: Partial<SnapshotLimits> | undefined
}

type Operation = Job['operation']
type LaneName = 'passes' | 'paths' | 'upkeep'

const DEFAULT_LIMITS: SnapshotLimits = { maxFileBytes: 64 * 2 ** 20, maxFiles: 500_000, maxTotalBytes: 2 * 2 ** 30 }
const PASSES: readonly Operation[] = ['track', 'patch', 'restore', 'revert', 'diff', 'lastTree']
/** `close` waits for these, and cuts the others off. */
const FINISHED: readonly Operation[] = ['apply', 'restore', 'revert', 'share', 'release']

/** Snapshots of folders on this machine. The work is done in worker threads, which start when they are needed. */
export class LocalFileSystemRuntime implements FileSystemRuntime {
  readonly root: string
  readonly #lanes: Record<LaneName, Lane>
  readonly #finishing = new Set<Promise<unknown>>()
  /** By repository: what has changed without a pass, for the next `lastTree` to look at. */
  readonly #touched = new Map<string, Set<string>>()
  #closed = false

  constructor({ root, limits }: LocalFileSystemOptions) {
    if (typeof root !== 'string' || !root) throw new BelayError('invalid-option', 'root must be the path of a folder.')
    this.root = realPathOf(resolve(root))
    const settings = { root: this.root, limits: checkLimits(limits) }
    this.#lanes = { passes: new Lane(settings), paths: new Lane(settings), upkeep: new Lane(settings) }
  }

  snapshotState({ worktree = '.' }: { worktree?: string | undefined } = {}): SnapshotState {
    const real = realPathOf(resolve(worktree))
    const name = createHash('sha256').update(real).digest('hex').slice(0, 24)
    return { worktree: real, repository: join(this.root, 'snapshots', name) }
  }

  run<Name extends keyof SnapshotOperations>(
    target: SnapshotTarget,
    operation: Name,
    ...args: Parameters<SnapshotOperations[Name]>
  ): ReturnType<SnapshotOperations[Name]> {
    return this.#send(target, operation, args) as ReturnType<SnapshotOperations[Name]>
  }

  async gc(): Promise<DiskUse> {
    const folder = join(this.root, 'snapshots')
    const total = { before: 0, after: 0 }
    for (const name of existsSync(folder) ? await readdir(folder) : []) {
      if (!/^[0-9a-f]{24}$/.test(name)) continue
      const target = { worktree: '', repository: join(folder, name), owner: '' }
      const { before, after } = (await this.#send(target, 'gc', [])) as DiskUse
      total.before += before
      total.after += after
    }
    return total
  }

  /** Ends the threads. A change to the worktree that is under way is finished first. */
  async close(): Promise<void> {
    this.#closed = true
    await Promise.allSettled(this.#finishing)
    await Promise.all(Object.values(this.#lanes).map((lane) => lane.close()))
  }

  async #send(target: SnapshotTarget, operation: Operation, args: unknown[]): Promise<unknown> {
    if (this.#closed) throw new BelayError('snapshot-closed', 'The file system runtime is closed. Make a new one.')
    const { repository } = target
    const lane = laneOf(operation, args)
    const touched = lane === 'passes' ? [...(this.#touched.get(repository) ?? [])] : []
    if (lane === 'passes') this.#touched.set(repository, new Set())
    const running = this.#lanes[lane].run({ operation, target, args, touched })
    if (FINISHED.includes(operation)) this.#finishing.add(running)
    const value = await running.finally(() => this.#finishing.delete(running))
    if (operation === 'apply') this.#touch(repository, args[0] as PathChange[])
    if (operation === 'changesSince' && lane === 'paths') this.#touch(repository, (value as Changes).changes)
    return value
  }

  #touch(repository: string, changes: readonly PathChange[]): void {
    for (const { path } of changes) this.#touched.get(repository)?.add(path)
  }
}

/** Work on declared paths never waits for a pass, and neither waits for packing. */
function laneOf(operation: Operation, [first]: unknown[]): LaneName {
  if (operation === 'gc' || operation === 'release') return 'upkeep'
  if (operation === 'baseline') return first ? 'paths' : 'passes'
  if (operation === 'changesSince') return (first as Note[]).some((note) => note.kind === 'full') ? 'passes' : 'paths'
  return PASSES.includes(operation) ? 'passes' : 'paths'
}

function checkLimits(given: Partial<SnapshotLimits> = {}): SnapshotLimits {
  const limits = { ...DEFAULT_LIMITS }
  for (const name of Object.keys(limits) as (keyof SnapshotLimits)[]) {
    const value = given[name] ?? limits[name]
    if (typeof value !== 'number' || !(value > 0)) {
      throw new BelayError('invalid-option', `limits.${name} must be a number above 0, not ${String(value)}.`)
    }
    limits[name] = value
  }
  return limits
}
