// Keeps baselines under the names that the near side gave them, on disk, since a later process may be asked about them.

import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { type Baseline, type CallChanges, messageOf, snapshotFailed } from '../../messages/index.ts'
import { type ProcessIdentity, thisProcess } from '../../process/index.ts'
import type { CallDescription, LogPosition, LogReading, Reading, UndoOperations } from '../../snapshot/index.ts'
import { type NamedBaseline, namesOf } from '../protocol.ts'
import { exits, readIfThere } from './predecessor.ts'

/** A process whose link has just closed gets this long to keep its patches, before they are worked out without it. */
const KEEPING_MS = 5_000
const DATA_LOST = "The workspace's data folder has been replaced since this call began, so its changes are not known."

type Stored =
  | { state: 'open'; baseline: Baseline; holder: ProcessIdentity }
  /** The call is over, and these are its patches. `next` is the place in the write log up to which they go. */
  | { state: 'ended'; patches: CallChanges[]; next?: LogPosition }

export interface BaselinesOptions {
  operations: UndoOperations
  folder: string
  /** When the data folder first served a link. */
  firstUse: number
  /** Whether this process has seen the call go on until now. */
  isOpen(name: string): boolean
}

/** The baselines of one session. */
export class NamedBaselines {
  readonly #options: BaselinesOptions

  constructor(options: BaselinesOptions) {
    this.#options = options
  }

  /** A baseline that fails does not hold up its call. It is reported with the patch. */
  async begin(name: string, call: CallDescription): Promise<void> {
    const stored = await this.#options.operations.beginCall(call).then(
      (baseline): Stored => ({ state: 'open', baseline, holder: thisProcess() }),
      (error: unknown): Stored => ({ state: 'ended', patches: [snapshotFailed(messageOf(error))] }),
    )
    this.#write(name, stored)
  }

  /** Does a reading whose baselines are names. It can be repeated. */
  async read({ operation, args }: Reading): Promise<LogReading | CallChanges> {
    if (operation === 'endCalls') {
      const { open, ended, mark } = await this.#find(args[0])
      const found = open.length > 0 ? [mark(await this.#options.operations.endCalls(open, args[1]))] : []
      return joined([...ended.flatMap(({ patches }) => patches), ...found])
    }
    const [position, text, baselines = []] = args
    const { open, ended, mark } = await this.#find(baselines)
    const from = ended.find(({ next }) => next?.id === position.id)?.next ?? position
    const reading = await this.#options.operations.readLog(from, text, open)
    const lost = position.since < this.#options.firstUse ? [snapshotFailed(DATA_LOST)] : []
    return { ...reading, patches: [...lost, ...ended.flatMap(({ patches }) => patches), ...reading.patches.map(mark)] }
  }

  /** Stores the result of a reading, so that what changes after this is not taken for its calls' work. */
  keep(baselines: readonly Baseline[], found: LogReading | CallChanges): void {
    const { patches, next } = 'patches' in found ? found : { patches: [found], next: undefined }
    for (const [at, name] of namesOf(baselines).entries())
      this.#write(name, at === 0 ? { state: 'ended', patches, next } : { state: 'ended', patches: [] })
  }

  /** Ends calls that never ran. */
  async drop(baselines: readonly Baseline[]): Promise<void> {
    await this.#options.operations.dropCalls((await this.#find(baselines)).open)
    this.forget(baselines)
  }

  forget(baselines: readonly Baseline[]): void {
    for (const name of namesOf(baselines)) rmSync(this.#fileOf(name), { force: true })
  }

  /** A name that is not on disk never arrived, and then its call was refused too. */
  async #find(baselines: readonly Baseline[]): Promise<{
    open: Baseline[]
    ended: Extract<Stored, { state: 'ended' }>[]
    mark(patch: CallChanges): CallChanges
  }> {
    const all = await Promise.all((baselines as readonly unknown[] as NamedBaseline[]).map((one) => this.#load(one)))
    const open = all.filter((stored) => stored?.state === 'open')
    // If the process that took a baseline was killed, what differs now need not be the call's doing.
    const isLate = namesOf(baselines).some((name, at) => all[at]?.state === 'open' && !this.#options.isOpen(name))
    return {
      open: open.map(({ baseline }) => baseline),
      ended: all.filter((stored) => stored?.state === 'ended'),
      mark: (patch) => (isLate && patch.how !== 'logged' ? { ...patch, uncertain: true } : patch),
    }
  }

  async #load({ named, since }: NamedBaseline): Promise<Stored | undefined> {
    if (since < this.#options.firstUse) return { state: 'ended', patches: [snapshotFailed(DATA_LOST)] }
    const read = (): Stored | undefined => readIfThere(this.#fileOf(named))
    const stored = read()
    if (stored?.state !== 'open' || isThisProcess(stored.holder)) return stored
    await exits(stored.holder, KEEPING_MS, () => read()?.state !== 'open')
    return read()
  }

  #write(name: string, stored: Stored): void {
    const file = this.#fileOf(name)
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    writeFileSync(`${file}.new`, JSON.stringify(stored), { mode: 0o600 })
    renameSync(`${file}.new`, file)
  }

  #fileOf(name: string): string {
    return join(this.#options.folder, `${basename(name)}.baseline`)
  }
}

function isThisProcess({ pid, startedAt }: ProcessIdentity): boolean {
  return pid === process.pid && startedAt === thisProcess().startedAt
}

/** One patch of several. They are of calls that did not overlap, so no path is in two of them. */
function joined(patches: CallChanges[]): CallChanges {
  const all: Record<string, unknown> = { changes: [], uncovered: [] }
  for (const [key, value] of patches.flatMap((patch) => Object.entries(patch))) {
    const earlier = all[key]
    if (Array.isArray(earlier)) all[key] = earlier.concat(value)
    else all[key] = typeof earlier === 'object' ? { ...earlier, ...value } : value
  }
  return all as unknown as CallChanges
}
