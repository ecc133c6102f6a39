import { setTimeout as sleep } from 'node:timers/promises'
import type { Cause, StopMode } from '../../messages/index.ts'
import { BusyError, escalate, strongerStop } from '../../messages/index.ts'
import { sendSignal } from '../../process/index.ts'
import type { Lease, SessionRecord } from '../../record/index.ts'
import { hasLiveRunner, isOnThisHost, requireRecord } from '../../record/index.ts'
import { warn } from '../../scope/index.ts'
import type { Services } from '../services.ts'
import { catchUpProgram } from './catch-up.ts'
import { withProgram } from './record.ts'
import { closeTurn } from './turns.ts'

const POLL_MS = 50
/** A holder that makes others wait longer than this is stuck. */
const LEASE_PATIENCE_MS = 120_000

/** What any process can do to a session in which `belay exec` runs a program. */
export class Programs {
  readonly #services: Services

  constructor(services: Services) {
    this.#services = services
  }

  /** Like `Leases.hold`. With a program, it waits its turn, since marks and readers each take the lease for a moment. */
  async hold<T>(id: string, work: (lease: Lease) => Promise<T>, hadProgram = false): Promise<T> {
    const { leases, store } = this.#services
    const deadline = performance.now() + LEASE_PATIENCE_MS
    for (let waits = hadProgram; ; waits = true) {
      let began = false
      try {
        return await leases.hold(id, (lease) => {
          began = true
          return work(lease).finally(() => this.#settleUndo(lease))
        })
      } catch (error) {
        if (began || !(error instanceof BusyError) || performance.now() > deadline) throw error
        const { program, turn } = await requireRecord(store, id)
        // The holder that this waited for may have just recorded the program's end.
        if (turn || !(program || waits)) throw error
        await sleep(POLL_MS)
      }
    }
  }

  /** The session's record, once its program's changes so far are in its messages. */
  async read(id: string): Promise<SessionRecord> {
    const record = await this.#services.records.read(id)
    if (!record.program) return record
    await this.hold(id, async () => {}, true)
    return this.#services.records.read(id)
  }

  /** Has the program's next changes begin a turn with this prompt. Returns false if no program runs. */
  async mark(id: string, label: string): Promise<boolean> {
    if (!(await this.#services.records.read(id)).program) return false
    const work = async (lease: Lease): Promise<boolean> => {
      if (!lease.record.program) return false
      const undo = this.#services.undoFor(lease.record.info)
      await closeTurn(lease, undo, { status: 'completed' }, (record) =>
        withProgram(record, { label, labelIsUsed: false }),
      )
      return true
    }
    return this.hold(id, work, true)
  }

  /** Asks the runner to end the program, if there is one. With `wait`, resolves once its last changes are stored. */
  async stop(id: string, mode: StopMode, options: { cause: Cause; wait: boolean; escalate: boolean }): Promise<void> {
    const { store, lifetime } = this.#services
    const { cause, wait } = options
    const combine = options.escalate ? escalate : strongerStop
    let { program } = await store.update(id, (record, at) => {
      const stop = { mode: combine(mode, record.program?.stop?.mode), cause, at }
      return record.program && { record: withProgram(record, { stop }) }
    })
    const runId = program?.runId
    while (program && program.runId === runId && !lifetime.stopped) {
      if (!hasLiveRunner(program)) return void (await this.read(id))
      // Ctrl+Z suspends the runner too, and so does a program that uses the terminal from the background as it ends.
      if (isOnThisHost(program)) sendSignal(program.runner.pid, 'SIGCONT')
      if (!wait) return
      await sleep(POLL_MS)
      program = (await requireRecord(store, id)).program
    }
  }

  /** Moves the cursor past an undo's writes at once, so that the program has little time to change the same files. */
  async #settleUndo(lease: Lease): Promise<void> {
    const { program, info } = lease.record
    if (!program?.accounted) return
    // The undo is done, so this must not reject. The next holder tries again.
    await catchUpProgram(lease, this.#services.undoFor(info)).catch((error) => warn('Recording the program', error))
  }
}
