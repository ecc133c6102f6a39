// The snapshots and the undo of one worktree, for one session, over a link.

import { z } from 'zod'
import type { Baseline, CallChanges } from '../../messages/index.ts'
import type { FarFiles, LogPosition, LogReading, Reading } from '../../snapshot/index.ts'
import type { NamedBaseline, Target } from '../protocol.ts'
import type { Connection } from './connection.ts'
import type { Link } from './link.ts'
import type { OpenCalls } from './open-calls.ts'
import { earlyReading, earlySummary, RESULTS, UNDO_RESULTS } from './results.ts'

/** These are sent again if the link is lost under them. An undo's journal decides about all that changes files. */
const REPEATABLE = new Set([
  ...['readLog', 'endCalls', 'endSweep', 'diffWithin', 'diffChanges', 'openLog', 'trimLog', 'dropSweep'],
  ...['absent', 'headsOf', 'planFiles', 'planGit', 'listTrash', 'readTrash', 'runsWithCommands', 'endCommands'],
  ...['listCommands', 'readCommand', 'stopCommand', 'dropCommands'],
])

/** The connection under which each log was opened, since it ends with that. */
const logs = new WeakMap<Connection, Set<string>>()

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
        return (await this.#calls.takeSummary(sessionId, args[0], args[1])) ?? send()
      // The two clocks may differ, so a moment is sent as how long ago it was.
      case 'endSweep':
        return send([args[0], Date.now() - Number(args[1])])
      case 'openLog':
        return this.#openLog(args)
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
    return current?.isAlive === true && logs.get(current)?.has(id) === true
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

  expectSummary(...[earlier, limits]: Parameters<FarFiles['expectSummary']>): void {
    const { sessionId } = this.#target
    if (!this.#calls.awaitsReading(sessionId)) return
    const answer = this.#link.current?.request('expectSummary', { ...this.#target, earlier, limits }, earlySummary)
    if (answer) this.#calls.expectSummary(sessionId, { earlier, limits, answer })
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
    const taking = this.#calls.takeReading(this.#target.sessionId, reading)
    const early = await (this.#link.current?.holding(taking) ?? taking)
    return early ?? this.#send<LogReading | CallChanges>(true, operation, args, UNDO_RESULTS[operation])
  }

  async #openLog(args: unknown[]): Promise<unknown> {
    const opened = await this.#send(true, 'openLog', args, UNDO_RESULTS.openLog)
    const { current } = this.#link
    if (current && 'position' in opened) logs.set(current, (logs.get(current) ?? new Set()).add(opened.position.id))
    return opened
  }

  /** A log whose connection has been lost is closed already. */
  async #closeLog(position: LogPosition): Promise<void> {
    const { current } = this.#link
    if (!current || !this.isLogOpen(position.id)) return
    logs.get(current)?.delete(position.id)
    await current.request(
      'operate',
      { ...this.#target, isUndo: true, operation: 'closeLog', args: [position] },
      z.null(),
    )
  }

  #send<Value>(isUndo: boolean, operation: string, args: unknown[], schema: z.ZodType<Value>): Promise<Value> {
    const params = { ...this.#target, isUndo, operation, args }
    return this.#link[REPEATABLE.has(operation) ? 'ask' : 'request']('operate', params, schema)
  }
}
