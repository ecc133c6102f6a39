// The snapshots and the undo of one worktree, for one session, over a link.

import { z } from 'zod'
import { type Baseline, type CallChanges, newId } from '../../messages/index.ts'
import type { FarFiles, LogOptions, LogPosition, LogReading, OpenedLog, Reading } from '../../snapshot/index.ts'
import type { NamedBaseline, Target } from '../protocol.ts'
import type { Connection } from './connection.ts'
import type { Link } from './link.ts'
import type { OpenCalls } from './open-calls.ts'
import { earlyReading, earlySummary, RESULTS, UNDO_RESULTS } from './results.ts'

/** These are sent again if the link is lost under them. An undo's journal decides about all that changes files. */
const REPEATABLE = new Set([
  ...['readLog', 'endCalls', 'endSweep', 'diffWithin', 'diffChanges', 'trimLog', 'dropSweep'],
  ...['absent', 'headsOf', 'planFiles', 'planGit', 'listTrash', 'readTrash', 'runsWithCommands', 'endCommands'],
  ...['listCommands', 'readCommand', 'stopCommand', 'dropCommands'],
])

/** The write logs of each connection that has opened one. They end with it. */
const logs = new WeakMap<Connection, { open: Set<string>; blocksPrivileges: boolean }>()

export class RemoteOperations implements FarFiles {
  readonly #link: Link
  readonly #calls: OpenCalls
  readonly #target: Target

  constructor(link: Link, calls: OpenCalls, target: Target) {
    this.#link = link
    this.#calls = calls
    this.#target = target
  }

  run(operation: keyof typeof RESULTS, args: unknown[]): Promise<unknown> {
    return this.#send<unknown>(false, operation, args, RESULTS[operation])
  }

  async runUndo(operation: keyof typeof UNDO_RESULTS, args: unknown[]): Promise<unknown> {
    const { sessionId } = this.#target
    const send = (sent = args): Promise<unknown> => this.#send<unknown>(true, operation, sent, UNDO_RESULTS[operation])
    switch (operation) {
      // A turn waits for nothing that concerns the whole tree. The far side keeps such work in order by itself.
      case 'isSmall':
        return false
      case 'beginCall':
        return this.#beginCall(args[0])
      case 'dropCalls':
        this.#calls.endBaselines(args[0] as Baseline[])
        return send()
      case 'endCalls':
      case 'readLog':
        return this.#read({ operation, args } as Reading)
      case 'diffWithin':
        return (await this.#holding(this.#calls.takeSummary(sessionId, args[0], args[1]))) ?? send()
      // The two clocks may differ, so a moment is sent as how long ago it was.
      case 'endSweep':
        return send([args[0], Date.now() - Number(args[1])])
      case 'openLog':
        return this.#openLog(args[0] as LogOptions)
      case 'closeLog':
        return this.#closeLog(args[0] as LogPosition)
      default:
        return send()
    }
  }

  async reach(): Promise<void> {
    await this.#link.connection()
  }

  async catchUp(): Promise<void> {
    await this.#link.request('catchUp', this.#target, z.null())
  }

  isLogOpen(id: string): boolean {
    const { current } = this.#link
    return current?.isAlive === true && logs.get(current)?.open.has(id) === true
  }

  isSetId(program: string): boolean {
    return this.#link.current?.welcome.setIdPrograms.includes(program.slice(program.lastIndexOf('/') + 1)) ?? false
  }

  expectReading(reading: Reading, isEarly: boolean): void {
    const params = { ...this.#target, reading, isEarly }
    const answer = this.#link.current?.request('expectReading', params, earlyReading(reading), { isOptional: true })
    this.#calls.expectReading(this.#target.sessionId, reading, isEarly && answer ? answer : Promise.resolve(null))
    answer?.catch(() => {})
  }

  expectSummary(...[earlier, limits, maxChanges]: Parameters<FarFiles['expectSummary']>): void {
    const params = { ...this.#target, earlier, limits, maxChanges }
    this.#calls.expectSummary(this.#target.sessionId, () => {
      const answer = this.#link.current?.request('expectSummary', params, earlySummary, { isOptional: true })
      return answer && { earlier, limits, answer: answer.catch(() => null) }
    })
  }

  /** It is not worth a new connection, since what stays is small, and goes with the session. */
  forget(baselines: readonly Baseline[]): void {
    if (baselines.length > 0)
      this.#link.current?.request('forget', { ...this.#target, baselines }, z.null()).catch(() => {})
  }

  endTurn(read: readonly Baseline[]): void {
    this.#calls.endTurn(this.#target.sessionId)
    const params = { sessionId: this.#target.sessionId, read }
    this.#link.current?.request('endTurn', params, z.null(), { isOptional: true }).catch(() => {})
  }

  async #beginCall(call: unknown): Promise<NamedBaseline> {
    const connection = await this.#link.connection()
    const named = this.#calls.nameBaseline(this.#target.sessionId)
    const params = { ...this.#target, isUndo: true, operation: 'beginCall', args: [call, named] }
    // If it fails, the call's reading says so.
    connection.request('operate', params, z.null()).catch(() => {})
    return { named, since: connection.welcome.now }
  }

  async #read(reading: Reading): Promise<LogReading | CallChanges> {
    const { operation, args } = reading
    this.#calls.endBaselines(operation === 'readLog' ? args[2] : args[0])
    const early = await this.#holding(this.#calls.takeReading(this.#target.sessionId, reading))
    return early ?? this.#send<LogReading | CallChanges>(true, operation, args, UNDO_RESULTS[operation])
  }

  /** Only a connection's first log is waited for. If a later one cannot be opened, its command is refused. */
  async #openLog(options: LogOptions): Promise<OpenedLog> {
    const connection = await this.#link.connection()
    const known = logs.get(connection)
    const id = newId('log')
    const params = { ...this.#target, isUndo: true, operation: 'openLog', args: [{ ...options, id }] }
    const opening = connection.request('operate', params, UNDO_RESULTS.openLog)
    if (!known) {
      const opened = await opening
      if ('position' in opened)
        logs.set(connection, { ...opened, open: (logs.get(connection)?.open ?? new Set()).add(id) })
      return opened
    }
    known.open.add(id)
    const giveUp = (): boolean => logs.delete(connection)
    opening.then((opened) => 'position' in opened || giveUp(), giveUp)
    // The far side knows better when the log began.
    return { position: { id, segment: 0, since: connection.welcome.now }, blocksPrivileges: known.blocksPrivileges }
  }

  /** A log whose connection has been lost is closed already. */
  async #closeLog(position: LogPosition): Promise<void> {
    const { current } = this.#link
    if (!current || !this.isLogOpen(position.id)) return
    logs.get(current)?.open.delete(position.id)
    await current.request(
      'operate',
      { ...this.#target, isUndo: true, operation: 'closeLog', args: [position] },
      z.null(),
    )
  }

  #holding<Value>(early: Promise<Value>): Promise<Value> {
    return this.#link.current?.holding(early) ?? early
  }

  #send<Value>(isUndo: boolean, operation: string, args: unknown[], schema: z.ZodType<Value>): Promise<Value> {
    const params = { ...this.#target, isUndo, operation, args }
    return this.#link[REPEATABLE.has(operation) ? 'ask' : 'request']('operate', params, schema)
  }
}
