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
import type { StoredBaseline } from './scan/baseline.ts'
import type { Job } from './worker/protocol.ts'
import { SnapshotThread } from './worker/thread.ts'

export interface LocalFileSystemOptions {
  /** The data folder. Snapshots go in its `snapshots` folder. */
  root: string
  limits?: Partial<SnapshotLimits> | undefined
}

type Operation = Job['operation']
type ThreadName = 'passes' | 'paths' | 'packing'

const DEFAULT_LIMITS: SnapshotLimits = { maxFileBytes: 64 * 2 ** 20, maxFiles: 500_000, maxTotalBytes: 2 * 2 ** 30 }
const FULL_PASS_OPERATIONS: readonly Operation[] = ['track', 'patch', 'restore', 'revert', 'diff', 'lastTree']
/** `close` waits for these operations to finish. It interrupts all others. */
const UNINTERRUPTIBLE_OPERATIONS: readonly Operation[] = ['apply', 'restore', 'revert', 'share', 'release']

/** Snapshots of folders on this machine. The work is done in worker threads, which start when they are needed. */
export class LocalFileSystemRuntime implements FileSystemRuntime {
  readonly root: string
  readonly #threads: Record<ThreadName, SnapshotThread>
  readonly #uninterruptible = new Set<Promise<unknown>>()
  /** For each repository, the paths that have changed since its last full pass. `lastTree` rereads only these. */
  readonly #touched = new Map<string, Set<string>>()
  #closed = false

  constructor({ root, limits }: LocalFileSystemOptions) {
    if (typeof root !== 'string' || !root) throw new BelayError('invalid-option', 'root must be the path of a folder.')
    this.root = realPathOf(resolve(root))
    const settings = { root: this.root, limits: checkLimits(limits) }
    this.#threads = {
      passes: new SnapshotThread(settings),
      paths: new SnapshotThread(settings),
      packing: new SnapshotThread(settings),
    }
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
    await Promise.allSettled(this.#uninterruptible)
    await Promise.all(Object.values(this.#threads).map((thread) => thread.close()))
  }

  async #send(target: SnapshotTarget, operation: Operation, args: unknown[]): Promise<unknown> {
    if (this.#closed) throw new BelayError('snapshot-closed', 'The file system runtime is closed. Make a new one.')
    const { repository } = target
    const thread = threadFor(operation, args)
    const touched = thread === 'passes' ? [...(this.#touched.get(repository) ?? [])] : []
    if (thread === 'passes') this.#touched.set(repository, new Set())
    const running = this.#threads[thread].run({ operation, target, args, touched })
    if (UNINTERRUPTIBLE_OPERATIONS.includes(operation)) this.#uninterruptible.add(running)
    const value = await running.finally(() => this.#uninterruptible.delete(running))
    if (operation === 'apply') this.#touch(repository, args[0] as PathChange[])
    if (operation === 'changesSince' && thread === 'paths') this.#touch(repository, (value as Changes).changes)
    return value
  }

  #touch(repository: string, changes: readonly PathChange[]): void {
    for (const { path } of changes) this.#touched.get(repository)?.add(path)
  }
}

/** Chooses one of three threads, so that declared paths never wait for a full pass, and neither waits for packing. */
function threadFor(operation: Operation, [first]: unknown[]): ThreadName {
  if (operation === 'gc' || operation === 'release') return 'packing'
  if (operation === 'baseline') return first ? 'paths' : 'passes'
  if (operation === 'changesSince')
    return (first as StoredBaseline[]).some((baseline) => baseline.kind === 'full') ? 'passes' : 'paths'
  return FULL_PASS_OPERATIONS.includes(operation) ? 'passes' : 'paths'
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
