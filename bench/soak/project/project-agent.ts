// An agent that works on a project with Belay's own tools. What each step changed goes into the project's history.
import { dirname } from 'node:path'
import { Agent } from 'belay-agent'
import type { ScriptedReply } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
import type { Commands } from '../../../test/undo/property/commands.ts'
import type { Actor, History } from '../../../test/undo/property/history.ts'
import { gitEnvironment } from '../../../test/undo/property/template.ts'
import type { Setting } from '../conversation.ts'
import { type Call, CheckingModel } from '../model.ts'
import type { Server, Servers } from './servers.ts'

/** What the agent needs from the project. */
interface Workplace extends Setting {
  worktree: string
  history: History
  commands: Commands
  servers: Servers
  fail(error: unknown): void
}

export class ProjectAgent {
  readonly agent: Agent
  readonly checker: CheckingModel
  readonly #project: Workplace
  readonly #name: string
  #turn: Omit<Server, 'pipe'> = { sessionId: '', turnStart: 0 }
  #stepsLeft = 0
  /** Who has made the changes since the last look at the disk. */
  #actor: Actor
  #serverWrite: Promise<void> | undefined

  constructor(project: Workplace, name: string) {
    this.#project = project
    this.#name = name
    this.#actor = { kind: 'agent', session: name }
    this.checker = new CheckingModel(() => this.#reply(), project.fail)
    this.agent = new Agent({
      model: this.checker.model,
      tools: workspaceTools({ env: gitEnvironment(dirname(project.worktree)) }),
      // Small, so that a few long results lead to a summary.
      contextWindow: 120,
      // The checks block this process while git runs, which on a loaded machine can outlast the usual second.
      graceMs: 10_000,
    })
  }

  beginTurn(sessionId: string): void {
    const { random, history } = this.#project
    this.#turn = { sessionId, turnStart: history.events.length }
    this.#stepsLeft = random.pick([1, 1, 2, 2, 3, 4])
  }

  /** Ends the script, and waits for a server's write, which must not straddle the end of the turn. */
  readonly beforeStop = async (): Promise<void> => {
    this.#stepsLeft = 0
    await this.#serverWrite
  }

  /** Records what the last step changed. No call may be running. */
  look(): void {
    this.#project.history.record(this.#actor)
  }

  async #reply(): Promise<ScriptedReply> {
    const { random, log } = this.#project
    this.look()
    if (this.#stepsLeft-- <= 0) return { text: 'That is done.' }
    this.#serverWrite = this.#letServerWrite()
    await this.#serverWrite

    const declared = random.percent(25)
    this.#actor = { kind: 'agent', session: this.#name, declared }
    const calls = Array.from({ length: random.pick([1, 1, 2, 3]) }, () =>
      declared ? this.#fileCall() : this.#command(),
    )
    for (const { name, args } of calls) log(`  ${name} ${JSON.stringify(args)}`)
    return { text: random.pick(['', 'I will do that.']), calls }
  }

  #fileCall(): Call {
    const { random, commands } = this.#project
    return random.percent(15) ? { name: 'glob', args: { pattern: '**/*.txt' } } : commands.declaredEdit()
  }

  #command(): Call {
    const { random, commands, servers } = this.#project
    if (random.percent(6)) return { name: 'shell', args: { command: servers.add(this.#turn), background: true } }
    const { text } = commands.byAgent()
    const command = random.weighted([
      [14, text],
      // A stop often lands in the pause, when half of the work is done.
      [4, `(${text}); sleep 0.03; ${commands.byAgent().text}`],
      [1, `sleep 60 & ${text}`],
      [1, `setsid sleep 60 & ${text}`],
    ])
    return { name: 'shell', args: { command } }
  }

  /** A server that this turn started writes between two calls. Only the log can tell that this is the agent's work. */
  async #letServerWrite(): Promise<void> {
    const { rig, servers, commands, history, log } = this.#project
    const server = servers.running().find(({ turnStart }) => turnStart === this.#turn.turnStart)
    if (!server) return
    const line = commands.newLine('server')
    log(`  the background command writes ${line}.txt`)
    await servers.write(server, `${line}.txt`, line)
    history.record(rig.recording === 'log' ? { kind: 'agent', session: this.#name } : { kind: 'person', during: true })
    rig.count('background commands: writes in their turn')
  }
}
