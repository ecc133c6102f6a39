// The soak test's random agent, and an independent record of what its tools did.
import { ok } from 'node:assert'
import { existsSync, readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, agentTool, defineTool, type Message, type Tool, type ToolContext } from 'belay-agent'
import { type ScriptedReply, type ScriptedRequest, scriptedModel } from 'belay-agent/testing'
import { spawn, workspaceTools } from 'belay-agent/tools'

/** Seeded, though timing still varies from run to run. */
export class Dice {
  #state: number

  constructor(seed: number) {
    this.#state = seed
  }

  below(limit: number): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647
    return this.#state % limit
  }

  chance(probability: number): boolean {
    return this.below(10_000) < probability * 10_000
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T
  }
}

interface Notes {
  started: Set<string>
  open: number
  pids: number[]
}

/** One that has ended and is yet to be reaped has no command line. */
function isRunning(pid: number): boolean {
  return existsSync(`/proc/${pid}`) && readFileSync(`/proc/${pid}/cmdline`).length > 0
}

class Ledger {
  spawned = 0
  leaked = 0
  readonly #bySession = new Map<string | undefined, Notes>()

  of(sessionId: string | undefined): Notes {
    const notes = this.#bySession.get(sessionId) ?? { started: new Set(), open: 0, pids: [] }
    this.#bySession.set(sessionId, notes)
    return notes
  }

  /** Checks the turn that has just ended against what its tools noted. */
  check(sessionId: string, messages: Message[], storeFailed: boolean): void {
    const { started, open, pids } = this.of(sessionId)
    this.#bySession.delete(sessionId)
    this.spawned += pids.length
    this.leaked += pids.filter(isRunning).length
    ok(open === 0, 'every cleanup has run')
    for (const part of messages.flatMap(({ parts }) => parts)) {
      if (part.type !== 'tool') continue
      ok(part.status !== 'pending' && part.status !== 'running', 'every call has a result')
      if (started.delete(part.callId))
        ok(part.status !== 'skipped' && part.status !== 'denied', 'a call that ran says so')
    }
    ok(started.size === 0, `every call that ran is stored${storeFailed ? ', after a failed write' : ''}`)
  }
}

/** What every provider demands of a request. */
function assertValid({ prompt }: ScriptedRequest): void {
  ok(prompt.at(-1)?.role !== 'assistant', 'a request does not end on a reply')
  for (const [index, { role, content }] of prompt.entries()) {
    ok(content.length > 0, 'no message is empty')
    if (role !== 'assistant') continue
    const next = prompt[index + 1]
    const calls = content.flatMap((part) => (part.type === 'tool-call' ? part.toolCallId : []))
    const results = next?.role === 'tool' ? next.content.map((part) => 'toolCallId' in part && part.toolCallId) : []
    ok(String(calls) === String(results), 'each call is answered once, in order')
  }
}

export function soakAgent(dice: Dice): { agent: (info: { metadata: { files?: unknown } }) => Agent; ledger: Ledger } {
  const ledger = new Ledger()
  const tool = (name: string, work: (ctx: ToolContext) => string | Promise<string>): Tool =>
    defineTool({
      name,
      description: name,
      parameters: { type: 'object' },
      readOnly: true,
      timeoutMs: name === 'deaf' ? 2 : undefined,
      execute(_, ctx) {
        const notes = ledger.of(ctx.sessionId)
        notes.started.add(ctx.callId)
        notes.open++
        ctx.defer(() => notes.open--)
        return work(ctx)
      },
    })
  const child = new Agent({ model: scriptedModel(() => ({ text: 'from the child', everyMs: 1 })) })
  const tools = [
    tool('quick', () => 'ok'),
    tool('slow', ({ signal }) => sleep(2, 'ok', { signal })),
    tool('throwing', () => Promise.reject(new Error('no'))),
    tool('deaf', () => new Promise(() => {})),
    tool('spawning', ({ sessionId, signal }) => {
      ledger.of(sessionId).pids.push(spawn('sleep', ['60'], { stdio: 'ignore' }).pid ?? 0)
      return sleep(1, 'ok', { signal })
    }),
    agentTool(child, { name: 'child', description: 'child' }),
    ...workspaceTools({ only: ['write', 'shell'] }),
  ]

  function call(files: boolean): { name: string; args?: unknown } {
    if (files && dice.chance(0.1))
      return { name: 'shell', args: { command: `echo more >> f${dice.below(5)}; rm -f f${dice.below(5)}` } }
    if (files && dice.chance(0.5))
      return { name: 'write', args: { path: `f${dice.below(5)}`, content: `${dice.below(1e6)}` } }
    if (dice.chance(0.02)) return { name: dice.pick(['spawning', 'deaf']) }
    return { name: dice.pick(['quick', 'quick', 'slow', 'throwing', 'child', 'unknown']), args: { prompt: 'Help' } }
  }

  function reply(request: ScriptedRequest, files: boolean): ScriptedReply {
    // Thrown here, it would only fail the run.
    void Promise.resolve(request).then(assertValid)
    const calls = dice.chance(0.5) ? Array.from({ length: 1 + dice.below(3) }, () => call(files)) : []
    return {
      text: dice.pick(['', '\n\n', 'Some words']),
      calls,
      error: dice.chance(0.03) ? new Error('broken stream') : undefined,
    }
  }

  const agentFor = (files: boolean): Agent =>
    new Agent({
      model: scriptedModel((request) => reply(request, files)),
      ...{ tools, graceMs: 20, retryDelayMs: 1, maxRetries: 1 },
      permissions: { mode: 'auto', decide: () => (dice.chance(0.1) ? 'deny' : 'allow'), ask: false, maxDenials: 10 },
    })
  const [withFiles, without] = [agentFor(true), agentFor(false)]
  return { agent: ({ metadata }) => (metadata.files ? withFiles : without), ledger }
}
