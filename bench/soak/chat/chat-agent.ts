// An agent without files, whose tools and model misbehave, and an independent record of what its tools did.
import { deepEqual, equal, ok } from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, agentTool, defineTool, type Tool, type ToolContext, type ToolPart } from 'belay-agent'
import { type ScriptedReply, scriptedModel } from 'belay-agent/testing'
import { spawn } from 'belay-agent/tools'
import type { Dice } from '../dice.ts'
import { type Call, CheckingModel } from '../model.ts'
import { commandLineOf } from '../processes.ts'

export class ChatAgent {
  readonly agent: Agent
  readonly checker: CheckingModel
  readonly #random: Dice
  readonly #started = new Set<string>()
  readonly #pids: number[] = []
  #cleanupsDue = 0

  constructor(random: Dice, fail: (error: unknown) => void) {
    this.#random = random
    this.checker = new CheckingModel(() => this.#reply(), fail)
    this.agent = new Agent({
      model: this.checker.model,
      tools: this.#tools(),
      // The scripted model counts each message as one token.
      contextWindow: 80,
      graceMs: 20,
      retryDelayMs: 1,
      maxRetries: 1,
      permissions: { mode: 'auto', decide: () => (random.percent(10) ? 'deny' : 'allow'), ask: false, maxDenials: 10 },
    })
  }

  /** Checks the calls of the turn that has just ended against what the tools noted. Returns how many processes they started. */
  check(calls: ToolPart[]): number {
    const pids = this.#pids.splice(0)
    deepEqual(pids.filter(commandLineOf), [], 'A process outlived its turn.')
    equal(this.#cleanupsDue, 0, 'A cleanup has not run.')
    for (const { callId, status } of calls)
      if (this.#started.delete(callId)) ok(status !== 'skipped' && status !== 'denied', 'A call that ran denies it.')
    equal(this.#started.size, 0, 'A call that ran is not stored.')
    return pids.length
  }

  #tools(): Tool[] {
    const child = new Agent({ model: scriptedModel(() => ({ text: 'from the child', everyMs: 1 })) })
    return [
      this.#tool('quick', () => 'ok'),
      this.#tool('slow', ({ signal }) => sleep(2, 'ok', { signal })),
      this.#tool('throwing', () => Promise.reject(new Error('no'))),
      this.#tool('deaf', () => new Promise(() => {})),
      this.#tool('spawning', ({ signal }) => {
        this.#pids.push(spawn('sleep', ['60'], { stdio: 'ignore' }).pid ?? 0)
        return sleep(1, 'ok', { signal })
      }),
      agentTool(child, { name: 'child', description: 'child' }),
    ]
  }

  #tool(name: string, work: (ctx: ToolContext) => string | Promise<string>): Tool {
    return defineTool({
      name,
      description: name,
      parameters: { type: 'object' },
      // Only a tool that may write can be denied.
      readOnly: name !== 'slow',
      timeoutMs: name === 'deaf' ? 2 : undefined,
      execute: (_, ctx) => {
        this.#started.add(ctx.callId)
        this.#cleanupsDue++
        ctx.defer(() => this.#cleanupsDue--)
        return work(ctx)
      },
    })
  }

  #reply(): ScriptedReply {
    const random = this.#random
    const calls = random.percent(50) ? Array.from({ length: 1 + random.below(3) }, () => this.#call()) : []
    const error = random.percent(3) ? new Error('broken stream') : undefined
    // The store takes streamed text every 200 ms, so only a slow reply is stored in several pieces.
    if (random.below(200) === 0) return { text: 'Wörds 🧗 at length. '.repeat(15), everyMs: 10, calls, error }
    return { text: random.pick(['', '\n\n', 'Some words']), calls, error }
  }

  #call(): Call {
    const random = this.#random
    if (random.percent(2)) return { name: random.pick(['spawning', 'deaf']) }
    return { name: random.pick(['quick', 'quick', 'slow', 'throwing', 'child', 'unknown']), args: { prompt: 'Help' } }
  }
}
