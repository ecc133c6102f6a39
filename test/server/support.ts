import { request } from 'node:http'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { applyEvent, createClient } from '../../src/exports/client.ts'
import { Agent } from '../../src/exports/core.ts'
import { createApp } from '../../src/exports/server.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { listen } from '../../src/server/index.ts'
import { scratchDir } from '../support/scratch.ts'
import { byPrompt, startRuntime } from '../support/sessions.ts'

export const TOKEN = 'test-token'
export const AUTH = { authorization: `Bearer ${TOKEN}` }

const REPLIES = {
  hold: { text: 'so far', hold: true },
  count: { text: Array.from({ length: 60 }, (_, index) => `${index}é😀\n`), everyMs: 3 },
  flood: { text: Array.from({ length: 200 }, () => 'x'.repeat(10_000)) },
  write: { calls: [{ name: 'write', args: { path: 'new.txt', content: 'from the agent\n' } }] },
  look: { calls: [{ name: 'shell', args: { command: 'true' } }] },
  shell: { calls: [{ name: 'shell', args: { command: 'touch ran' } }] },
}

/** The app on a real database and a real socket, until the test ends. */
export async function startServer(options = {}) {
  const root = scratchDir({ 'sub/file.txt': '' })
  const model = scriptedModel(byPrompt(REPLIES))
  const runtime = await startRuntime(
    new Agent({ model, tools: workspaceTools(), permissions: { mode: 'accept-edits' } }),
  )
  const app = createApp({ runtime, token: TOKEN, root, ...options })
  const listener = await listen(app, '127.0.0.1', 0)
  onTestFinished(() => listener.drain(() => runtime.close()))
  const baseUrl = `http://127.0.0.1:${listener.port}`

  /** Unlike `fetch`, sends any Host. An array is sent in chunks, with no length. */
  function send(method, path, { headers = AUTH, body } = {}) {
    return new Promise((resolve, reject) => {
      const sent = request(baseUrl + path, { method, headers, agent: false }, async (response) => {
        const answer = await text(response)
        resolve({ status: response.statusCode, headers: response.headers, body: answer && JSON.parse(answer) })
      }).on('error', reject)
      if (Array.isArray(body)) for (const chunk of body) sent.write(chunk)
      sent.end(Array.isArray(body) ? undefined : body)
    })
  }
  return { app, runtime, root, baseUrl, send, client: createClient({ baseUrl, token: TOKEN }) }
}

/** Folds a session's events, as a page does. */
export function reader(client, id, options = {}) {
  const leave = new AbortController()
  onTestFinished(() => leave.abort())
  const stream = client.events(id, { signal: leave.signal, ...options })
  const seen = { events: [], messages: [], until, leave: () => stream.return() }
  async function until(wanted) {
    for (;;) {
      const { done, value: event } = await stream.next()
      if (done) throw new Error(`The events ended before ${wanted}.`)
      seen.events.push(event)
      seen.messages = applyEvent(seen.messages, event)
      if (event.type === wanted || (event.type === 'session.status' && event.status.type === wanted)) return event
    }
  }
  return seen
}

/** A new session, with a reader that has joined it. */
export async function openSession(client, options = {}) {
  const { id } = await client.createSession()
  const seen = reader(client, id, options)
  await seen.until('session.messages')
  return { id, seen }
}
