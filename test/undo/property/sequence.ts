// One sequence of turns, hand edits, undos and more. Each step is drawn from the seed and from the tree as it then is.
import assert from 'node:assert/strict'
import type { Runtime } from '../../../src/exports/session.ts'
import type { ScriptedReply, ScriptedRequest } from '../../../src/exports/testing.ts'
import { type Command, Commands } from './commands.ts'
import { type Actor, addedLines, History } from './history.ts'
import type { Pauses } from './pauses.ts'
import { Random } from './random.ts'
import { checkRecovery, type Trashed } from './recovery.ts'
import { Scripts } from './scripts.ts'
import { checkSecrecy } from './secrecy.ts'
import { linesOf } from './state.ts'
import { Undos } from './undos.ts'

interface RunningTurn {
  callsLeft: number
  /** Whether the second session may still take a turn during this one. */
  mayOverlap: boolean
  /** Set while one of Belay's own tools runs, whose changes are looked at when the model is next asked. */
  unrecorded?: Actor
  /** Runs inside the turn's one call, after its command. */
  hold?: () => Promise<void>
}

export class Sequence {
  readonly steps: string[] = []
  readonly trashed: Trashed[] = []
  readonly unseen = new Set<string>()
  readonly random: Random
  readonly history: History
  readonly worktree: string
  readonly #runtime: Runtime
  readonly #commands: Commands
  /** Present under the write log. */
  readonly #scripts: Scripts | undefined
  readonly #sessions = new Map<string, Undos>()
  readonly #running = new Map<string, RunningTurn>()
  readonly #calls = new Map<string, () => Promise<void>>()
  /** The runtime would hand an error in the model or a tool to the conversation, so it is kept here. */
  #error: unknown
  /** The second session's turn, if it outlasts the call in which it began. */
  #overlapping: { release(): void; ended: Promise<void> } | undefined

  /** `pauses` is given under the write log. */
  constructor(seed: number, runtime: Runtime, worktree: string, pauses?: Pauses) {
    this.random = new Random(seed)
    this.history = new History(worktree)
    this.worktree = worktree
    this.#runtime = runtime
    this.#commands = new Commands(this.random, this.history, worktree)
    this.#scripts = pauses && new Scripts(this, this.#commands, pauses)
  }

  readonly log = (step: string) => void this.steps.push(step)

  readonly fail = (error: unknown) => {
    this.#error ??= error
  }

  get isLogged(): boolean {
    return this.#scripts !== undefined
  }

  get hasPruned(): boolean {
    return this.steps.some((step) => step.includes('git prune'))
  }

  async play(): Promise<void> {
    const { random, history, worktree, trashed } = this
    const first = await this.#session('A')
    const hasSecond = random.percent(35)
    if (random.percent(30)) this.handEdit()
    await this.#turn(first, hasSecond)
    const length = 4 + random.below(6)
    for (let step = 2; step <= length; step++) {
      const who = hasSecond && random.percent(35) ? await this.#session('B') : first
      await random.weighted<() => unknown>([
        [10, () => this.#turn(who, hasSecond && who === first)],
        [8, () => this.handEdit()],
        [2, () => this.#act({ kind: 'person' }, this.#commands.personsCommit())],
        [who.turns.length > 0 ? (step >= length - 1 ? 24 : 8) : 0, () => who.undo()],
        [who.isPending ? 4 : 0, () => who.redo()],
        [trashed.length > 0 ? 3 : 1, () => this.#gc()],
      ])()
    }

    const sessions = [...this.#sessions.values()].map(({ session }) => session)
    for (const session of sessions)
      checkSecrecy(history, 'the messages or a diff', [
        await session.messages(),
        await session.diff(),
        await session.log(),
      ])
    await checkRecovery({ worktree, history, sessions, trashed, unseen: this.unseen, isLogged: this.isLogged })
  }

  handEdit(): void {
    this.#act({ kind: 'person' }, this.#commands.byHand())
  }

  /** The model. A prompt is the name of its session. */
  reply({ prompt }: ScriptedRequest): ScriptedReply | string {
    try {
      const session = prompt.findLast(({ role }) => role === 'user').content.at(-1).text
      const turn = this.#running.get(session)
      if (turn.unrecorded) this.history.record(turn.unrecorded)
      turn.unrecorded = undefined
      checkSecrecy(this.history, "the model's request", prompt)
      return turn.callsLeft-- > 0 ? { calls: [this.#drawCall(session, turn)] } : 'Done.'
    } catch (error) {
      this.#error ??= error
      return 'Failed.'
    }
  }

  /** The `run` tool. */
  async execute(callId: string): Promise<string> {
    await this.#calls
      .get(callId)()
      .catch((error) => (this.#error ??= error))
    return 'Done.'
  }

  async #session(name: string): Promise<Undos> {
    if (!this.#sessions.has(name))
      this.#sessions.set(name, new Undos(this, name, await this.#runtime.createSession({ worktree: this.worktree })))
    return this.#sessions.get(name)
  }

  async #turn(undos: Undos, mayOverlap: boolean, hold?: RunningTurn['hold']): Promise<void> {
    const { name, session } = undos
    const [start, before] = [this.history.events.length, this.history.now]
    this.#running.set(name, { callsLeft: hold ? 1 : this.random.pick([1, 1, 1, 2, 2, 3]), mayOverlap, hold })
    this.log(`${name}: prompt`)
    undos.settle()
    const run = await session.prompt(name)
    const { messages, error } = await run.result
    if (!hold) {
      this.#overlapping?.release()
      await this.#overlapping?.ended
      this.#overlapping = undefined
    }
    if (this.#error ?? error) throw this.#error ?? error
    const kept = undos.turns.filter(({ messageId }) => messages.some(({ id }) => id === messageId))
    undos.turns = [...kept, { messageId: run.messageId, start, end: this.history.events.length, before }]
  }

  #drawCall(session: string, turn: RunningTurn): NonNullable<ScriptedReply['calls']>[number] {
    const { random } = this
    const actor = { kind: 'agent', session } as const
    if (!turn.hold && random.percent(18)) {
      const call = this.#commands.declaredEdit()
      this.log(`  ${session}: ${call.name} ${JSON.stringify(call.args)}`)
      turn.unrecorded = { ...actor, declared: true }
      return call
    }
    if (this.#scripts) {
      const overlap = turn.mayOverlap ? () => this.#overlapOnce(turn) : undefined
      return { name: 'shell', args: { command: this.#scripts.draw({ actor, overlap, hold: turn.hold }) } }
    }
    const command = this.#commands.byAgent()
    if (!turn.hold && random.percent(3)) {
      this.log(`  ${session}: in the shell tool: ${command.text}`)
      turn.unrecorded = actor
      return { name: 'shell', args: { command: command.text } }
    }
    const callId = `call-${this.#calls.size}`
    this.#calls.set(callId, () => this.#runCommand(actor, command, turn))
    return { name: 'run', args: { command: command.text }, callId }
  }

  /** Runs a command, and sometimes lets the person or the second session work before it or after it, within the call. */
  async #runCommand(actor: Actor, command: Command, turn: RunningTurn): Promise<void> {
    const { random, history } = this
    const start = history.events.length
    const meanwhile = async () => {
      if (random.percent(7)) this.#act({ kind: 'person', during: true }, this.#commands.byHand())
      if (turn.mayOverlap && random.percent(20)) await this.#overlapOnce(turn)
    }
    await meanwhile()
    this.#act(actor, command)
    await meanwhile()
    await turn.hold?.()

    const onDisk = new Set([...history.now.values()].flatMap(linesOf))
    for (const { actor, changes } of history.events.slice(start)) {
      if (actor.kind !== 'person') continue
      for (const line of changes.flatMap(addedLines)) if (!onDisk.has(line)) this.unseen.add(line)
    }
  }

  /** The second session takes a turn while the first one's call is open. It ends within that call, or after the turn. */
  async #overlapOnce(turn: RunningTurn): Promise<void> {
    if (!turn.mayOverlap) return
    turn.mayOverlap = false
    const second = await this.#session('B')
    const outlasts = this.random.percent(40)
    this.log(`  meanwhile${outlasts ? ', and until this turn has ended' : ''}:`)
    if (!outlasts) {
      await this.#turn(second, false)
      return this.log('  back in the call of A')
    }
    await new Promise<void>((hasRun, failed) => {
      let release: () => void
      const released = new Promise<void>((resolve) => (release = resolve))
      const ended = this.#turn(second, false, () => {
        hasRun()
        return released
      })
      ended.then(hasRun, failed)
      this.#overlapping = { release, ended }
    })
  }

  #act(actor: Actor, command: Command): void {
    const who = actor.kind === 'person' ? `${actor.during ? '  meanwhile ' : ''}by hand` : `  ${actor.session}`
    command.run()
    const { changes } = this.history.record(actor)
    this.log(`${who}: ${command.text}${changes.length > 0 ? '' : '  (no change)'}`)
  }

  async #gc(): Promise<void> {
    this.log('gc')
    await this.#runtime.gc()
    assert.deepEqual(this.history.record({ kind: 'person' }).changes, [], 'A gc changed the project.')
  }
}
