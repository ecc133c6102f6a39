import { once } from 'node:events'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { chatCompletions } from '../../src/exports/models.ts'
import { tool } from '../support/runs.ts'

export const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] })
export const STOP = delta({}, 'stop')
export const sse = (...events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('')
export const says = (content) => sse(delta({ content }), STOP, '[DONE]')

export async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return server.address().port
}

/** A server whose `answer` returns the text of an event stream, or writes the response itself. */
export async function serve(answer, options = {}) {
  const requests = []
  const server = createServer(async (request, response) => {
    const seen = { url: request.url, headers: request.headers, socket: request.socket, body: await json(request) }
    const text = await answer(seen.body, response, requests.push(seen) - 1)
    if (typeof text === 'string') response.writeHead(200, { 'content-type': 'text/event-stream' }).end(text)
  })
  const baseURL = `http://127.0.0.1:${await listening(server)}/v1`
  const model = chatCompletions({ baseURL, model: 'm', ...options })
  const ran = []
  const tools = ['look', 'list'].map((name) => tool(name, (args) => `result ${ran.push([name, args])}`))
  return { server, baseURL, model, requests, ran, agent: new Agent({ model, tools, maxRetries: 0 }) }
}

export function refuse(response, message, status = 400) {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ error: { message } }))
}
