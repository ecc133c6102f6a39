import { z } from 'zod'
import { Agent, defineTool } from '../../src/exports/core.ts'
import { scriptedModel } from '../../src/exports/testing.ts'

/**
 * For tests that expect a killed process to end within the grace time. SIGKILL comes at half of it, and the other half
 * must be enough on a busy machine, or the call counts as abandoned.
 */
export const KILL_GRACE_MS = 2_000

/** A tool without arguments. */
export const tool = (name, execute, options = {}) =>
  defineTool({ name, description: name, parameters: z.looseObject({}), execute, ...options })

/** A reply that calls the named tools, each with its name as the call id. */
export const calling = (...names) => ({ calls: names.map((name) => ({ name, callId: name })) })

export const agentWith = (script, options = {}) => new Agent({ model: scriptedModel(script), ...options })

export const never = () => new Promise(() => {})

/** Rejects when the signal fires, as a well-behaved tool does. */
export const untilAborted = (signal) =>
  new Promise((_, reject) => {
    signal.throwIfAborted()
    signal.addEventListener('abort', () => reject(signal.reason))
  })

/** A promise that the test resolves. */
export function latch() {
  let open
  const opened = new Promise((resolve) => (open = resolve))
  return { open, opened }
}

export async function eventsOf(run) {
  const events = []
  for await (const event of run) events.push(event)
  return events
}

/** The first event of a type, with the given fields. */
export async function until(events, type, fields = {}) {
  for await (const event of events) {
    if (event.type === type && Object.entries(fields).every(([key, value]) => event[key] === value)) return event
  }
  throw new Error(`The events ended without ${type} ${JSON.stringify(fields)}`)
}

export const callsOf = (messages) => messages.flatMap(({ parts }) => parts.filter(({ type }) => type === 'tool'))

/** The status of each call, by call id. */
export const statusesOf = ({ messages }) =>
  Object.fromEntries(callsOf(messages).map((call) => [call.callId, call.status]))

export const callOf = ({ messages }, callId) => callsOf(messages).find((call) => call.callId === callId)
