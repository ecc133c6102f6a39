import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { onTestFinished } from 'vitest'
import { createRuntime } from '../../src/exports/session.ts'
import { textOf } from '../../src/messages/index.ts'
import { NODE_FLAGS } from './node.ts'
import { scratchDir } from './scratch.ts'

/** A runtime on a real database, until the test ends. */
export async function startRuntime(agent, options = {}) {
  const runtime = await createRuntime({ agent, ...options, dataDir: options.dataDir ?? scratchDir() })
  onTestFinished(() => runtime.close())
  return runtime
}

export async function startSession(agent, options = {}, session = {}) {
  const runtime = await startRuntime(agent, options)
  return { runtime, session: await runtime.createSession(session) }
}

/** The conversation as `role: text` lines. */
export const linesOf = (messages) => messages.filter(textOf).map((message) => `${message.role}: ${textOf(message)}`)

/** A script that answers each prompt by its last text. */
export const byPrompt = (replies) => (request) => {
  const last = request.prompt.at(-1)
  return last.role === 'tool' ? 'done' : (replies[last.content.at(-1).text] ?? `re ${last.content.at(-1).text}`)
}

/** Starts a script that prints JSON lines. `seen` holds those so far. */
export function startHost(script, settings) {
  const child = spawn(process.execPath, [...NODE_FLAGS, script, JSON.stringify(settings)], {
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  const seen = []
  const lines = createInterface(child.stdout).on('line', (line) => seen.push(JSON.parse(line)))
  const closed = once(child, 'close')
  async function until(test) {
    while (!seen.some(test)) {
      if (child.exitCode !== null || child.signalCode !== null) await closed
      if (!seen.some(test) && child.stdout.closed)
        throw new Error(`The host ended early: ${JSON.stringify(seen.at(-1))}`)
      await Promise.race([once(lines, 'line'), closed])
    }
    return seen.find(test)
  }
  return { child, seen, until, closed }
}
