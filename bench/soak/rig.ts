// One runtime on SQLite, which lives as long as the soak does, and the counts of what took place on it.
import { ok } from 'node:assert/strict'
import { join } from 'node:path'
import type { Agent } from 'belay-agent'
import { createRuntime, type Runtime, SqliteStore } from 'belay-agent/session'
import type { Dice } from './dice.ts'

export const RECORDINGS = ['log', 'compare'] as const
export type Recording = (typeof RECORDINGS)[number]

export const INJECTED_FAULT = 'soak fault'

/** Fails a fifth of the writes of the sessions that are marked for it. */
class FlakyStore extends SqliteStore {
  readonly flaky = new Map<string, Dice>()

  override update(...args: Parameters<SqliteStore['update']>): ReturnType<SqliteStore['update']> {
    return this.flaky.get(args[0])?.percent(20) ? Promise.reject(new Error(INJECTED_FAULT)) : super.update(...args)
  }
}

export interface Rig {
  recording: Recording
  runtime: Runtime
  store: FlakyStore
  /** The agent of each session, by the session's id. */
  agents: Map<string, Agent>
  counts: Map<string, number>
  count(what: string): void
}

export async function startRig(recording: Recording, root: string): Promise<Rig> {
  const dataDir = join(root, `data-${recording}`)
  const store = new FlakyStore(join(dataDir, 'sessions.db'))
  const agents = new Map<string, Agent>()
  const counts = new Map<string, number>()
  const agent = ({ id }: { id: string }): Agent => {
    const found = agents.get(id)
    ok(found, `The soak has no agent for the session ${id}.`)
    return found
  }
  const runtime = await createRuntime({ agent, store, dataDir, recording })
  return { recording, runtime, store, agents, counts, count: (what) => counts.set(what, (counts.get(what) ?? 0) + 1) }
}
