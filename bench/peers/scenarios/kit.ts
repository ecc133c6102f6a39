// What scenarios are made of.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { type LoggedRequest, now, type Script } from '../mock-server.mjs'
import type { Adapter, Run, StartOptions, Tool } from '../types.ts'

export type Value = number | boolean | string

/** Measurements by row label. Empty if the scenario does not apply to the adapter. */
export type Sample = Record<string, Value>

export interface Target {
  /** The mock's base URL. */
  url: string
  /** File URL of the adapter. */
  module: string
}

export type Scenario = (target: Target) => Promise<Sample>

type Extras = Partial<Pick<StartOptions, 'history' | 'onDelta' | 'shell'>>

export const noop: Tool = { name: 'noop', execute: async () => 'ok' }

/** Imports the adapter and binds it to the mock and one tool set. */
export async function load({ url, module }: Target, tools: readonly Tool[] = [noop]) {
  const adapter: Adapter = await import(module)

  function start(script: Omit<Script, 'id'>, extras: Extras = {}) {
    const id = randomUUID()
    const run = adapter.start({ url, tools, prompt: JSON.stringify({ id, ...script }), onDelta() {}, ...extras })
    /** When `done` settled, either way. */
    const settled = run.done.then(now, now)
    async function requests() {
      const response = await fetch(new URL(`/log/${id}`, url))
      return ((await response.json()) as { requests: LoggedRequest[] }).requests
    }
    return { run, settled, requests }
  }

  /** Continues a finished run's conversation; gives the last request that made, if any. */
  async function followUp(run: Run): Promise<LoggedRequest | undefined> {
    const next = start({}, { history: await run.history() })
    await next.settled
    return (await next.requests()).at(-1)
  }

  return { adapter, start, followUp }
}

/** Waits for something that should happen mid-run, and fails if the run ends first. */
export async function during(run: Run, event: Promise<unknown>): Promise<void> {
  await Promise.race([event, run.done.then(() => Promise.reject(new Error('the run ended too early')))])
}

/** Polls until `check` passes; false if it has not after `ms`. */
export async function eventually(check: () => boolean | Promise<boolean>, ms: number): Promise<boolean> {
  const deadline = now() + ms
  while (!(await check())) {
    if (now() > deadline) return false
    await sleep(20)
  }
  return true
}

export const accepted = (request?: LoggedRequest): Value =>
  request?.status === 200 || (request ? `no (${request.status})` : 'no (not sent)')
