// A session with its readers. It takes turns, stops them at random, and checks what holds of every conversation.
import { deepEqual, ok, rejects } from 'node:assert/strict'
import { type Agent, applyEvent, type Message, type RunResult, type ToolPart } from 'belay-agent'
import type { Session } from 'belay-agent/session'
import { assertSame } from './checks.ts'
import type { Dice } from './dice.ts'
import type { CheckingModel } from './model.ts'
import { Readers } from './readers.ts'
import type { Rig } from './rig.ts'
import { drawStop, type StopOptions } from './stops.ts'

export interface TakenTurn {
  messageId: string
  result: RunResult
  /** All messages of the session afterwards. */
  stored: Message[]
  /** The calls of this turn. */
  calls: ToolPart[]
}

/** What a conversation needs from the chat or the project that it is part of. */
export interface Setting {
  rig: Rig
  random: Dice
  log(step: string): void
}

interface Script {
  agent: Agent
  checker: CheckingModel
}

const callsIn = (messages: Message[]): ToolPart[] =>
  messages.flatMap(({ parts }) => parts.filter((part) => part.type === 'tool'))

const isNotice = ({ parts }: Message): boolean => parts.every((part) => part.type === 'text' && part.synthetic)

export class Conversation {
  readonly session: Session
  readonly #setting: Setting
  readonly #script: Script
  readonly readers: Readers

  constructor(setting: Setting, session: Session, script: Script) {
    this.session = session
    this.#setting = setting
    this.#script = script
    this.readers = new Readers(session, setting.random, setting.rig.count)
    setting.rig.agents.set(session.id, script.agent)
  }

  async takeTurn(options: StopOptions): Promise<TakenTurn> {
    const { session } = this
    const { rig, random, log } = this.#setting
    const { checker } = this.#script
    const watch = drawStop(this.#setting, session, options)
    const messages = random.pick(['all', 'turn'] as const)
    if ((await session.info()).revert) checker.expectNewHistory()
    const run = await session.prompt('Work', { messages })
    this.readers.maybeJoin()
    if (options.flaky) rig.store.flaky.set(session.id, random)
    const events = await watch(run).finally(() => rig.store.flaky.delete(session.id))
    const result = await run.result
    log(`  ${result.status}, with messages: '${messages}'`)
    rig.count(`prompts with messages: '${messages}'`)
    rig.count(`turns: ${result.status}`)

    const finishes = events.filter(({ type }) => type === 'finish')
    deepEqual(finishes, [events.at(-1)], 'A run does not have one finish, at its end.')
    const seen = events.reduce(applyEvent, [])
    const ending = result.messages.slice(result.messages.length - seen.length + 1)
    assertSame(seen.slice(1), ending, "A run's events do not rebuild its messages.")
    deepEqual(await session.status(), { type: 'idle' }, 'The session is not idle after its turn.')
    const stored = await session.messages()
    const turn = stored.slice(stored.findIndex(({ id }) => id === run.messageId))
    const expected = withoutFiles(messages === 'all' ? stored : turn)
    if (options.flaky) checker.expectNewHistory()
    else assertSame(withoutFiles(result.messages), expected, "A run's messages differ from the stored ones.")
    for (const { status } of callsIn(stored)) ok(status !== 'pending' && status !== 'running', 'A call has no result.')

    const calls = callsIn(turn)
    for (const { status } of calls) rig.count(`calls: ${status}`)
    for (const { type } of turn.flatMap(({ parts }) => parts))
      if (type === 'compaction') rig.count('compactions: in a turn')
    return { messageId: run.messageId, result, stored, calls }
  }

  async compact(): Promise<void> {
    const { session } = this
    this.#setting.log('compact')
    const before = await session.messages()
    await session.compact({ messages: this.#setting.random.pick(['all', 'turn'] as const) })
    const after = await session.messages()
    assertSame(
      withoutFiles(after.slice(0, before.length)),
      withoutFiles(before),
      'A compaction changed earlier messages.',
    )
    if (after.length > before.length) this.#setting.rig.count('compactions: on request')
  }

  /** Forks before the prompt `messageId`, or at the end. There must be no pending undo. */
  async fork(messageId?: string): Promise<Conversation> {
    const all = await this.session.messages()
    const fork = await this.session.fork({ messageId })
    const expected = all.slice(0, messageId ? all.findIndex(({ id }) => id === messageId) : undefined)
    // After a redo that left something undone, a fork ends with the notice that the next prompt would have added.
    const copied = (await fork.messages()).filter((message, at) => at !== expected.length || !isNotice(message))
    assertSame(withoutFiles(copied), withoutFiles(expected), 'A fork has other messages than its original.')
    this.#setting.rig.count('sessions: forked')
    return new Conversation(this.#setting, fork, this.#script)
  }

  async delete(): Promise<void> {
    const { runtime, agents, count } = this.#setting.rig
    const { id } = this.session
    await this.readers.close()
    agents.delete(id)
    await runtime.deleteSession(id)
    await rejects(runtime.openSession(id), { code: 'session-not-found' })
    count('sessions: deleted')
  }
}

/** A turn can get patches after it has ended, and its summary then changes. The undos check those. */
function withoutFiles(messages: Message[]): Message[] {
  return messages.map(({ summary: _, parts, ...message }) => ({
    ...message,
    parts: parts.filter(({ type }) => type !== 'patch'),
  }))
}
