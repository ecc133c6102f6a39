// A scripted OpenAI chat-completions server on loopback. No dependencies; Node 20 or later.
// Run it directly (it prints its base URL) or import `startMock`.
import { once } from 'node:events'
import { existsSync, realpathSync } from 'node:fs'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

/**
 * @typedef {{ name: string, args?: Record<string, unknown> }} Call
 *
 * @typedef {object} Script The last user message, as JSON. Tool steps come first, then the text.
 * @property {string} id Key under which requests are logged.
 * @property {Call[][]} [batches] Parallel tool calls, one batch per step.
 * @property {number} [loop] Call the tool `noop` once per step for this many steps.
 * @property {number} [deltas] Number of text deltas: "w0 ", "w1 ", ... Default 1.
 * @property {number} [everyMs] Pause between deltas. Default none.
 * @property {boolean} [hold] After the deltas, stay open instead of finishing.
 *
 * @typedef {object} Message
 * @property {string} role
 * @property {string | { text?: string }[] | null} [content]
 * @property {{ id: string }[]} [tool_calls]
 * @property {string} [tool_call_id]
 *
 * @typedef {object} LoggedRequest Times are readings of `now()`.
 * @property {number} at
 * @property {number} status
 * @property {string | null} error Why the request was refused.
 * @property {number | null} closedAt When the client hung up on an unfinished response.
 * @property {Message[]} messages
 *
 * @typedef {import("node:http").ServerResponse} Response
 */

/** Milliseconds on the system's monotonic clock, comparable between processes. */
export const now = () => Number(process.hrtime.bigint()) / 1e6

/** @param {number} index */
export const deltaText = (index) => `w${index} `

/** @param {Message} message */
export const textOf = ({ content }) =>
  Array.isArray(content) ? content.map((part) => part.text ?? '').join('') : (content ?? '')

/**
 * Every tool call needs exactly one result, straight after the message that made it.
 * @param {Message[]} messages
 */
function pairingError(messages) {
  let open = new Set()
  for (const message of messages) {
    if (message.role !== 'tool') {
      if (open.size > 0) break
      open = new Set(message.tool_calls?.map((call) => call.id))
    } else if (!open.delete(message.tool_call_id)) {
      return `tool result without a tool call: ${message.tool_call_id}`
    }
  }
  return open.size > 0 ? `tool calls without a result: ${[...open].join(', ')}` : null
}

/** @param {string} body */
function parseRequest(body) {
  /** @type {{ messages: Message[], stream?: boolean }} */
  const { messages, stream } = JSON.parse(body)
  const user = messages.findLastIndex((message) => message.role === 'user')
  /** @type {Script} */
  const script = JSON.parse(textOf(messages[user]))
  if (typeof script.id !== 'string') throw new Error('the script has no id')
  const step = messages.slice(user).filter((message) => message.tool_calls?.length).length
  return { messages, script, step, error: stream ? pairingError(messages) : 'stream must be true' }
}

/** @param {Response} res @param {number} status @param {unknown} body */
function sendJson(res, status, body) {
  res.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
}

/** @param {Response} res @param {number} status @param {string} message */
function refuse(res, status, message) {
  sendJson(res, status, { error: { message, type: 'invalid_request_error' } })
}

/** @param {Response} res @param {Script} script @param {number} step @param {number} serial */
async function streamReply(res, script, step, serial) {
  const head = { id: `chatcmpl-${serial}`, object: 'chat.completion.chunk', created: 1, model: 'mock' }
  /** @param {object} fields */
  const event = (fields) => res.write(`data: ${JSON.stringify({ ...head, ...fields })}\n\n`)
  /** @param {object} delta @param {string | null} finish_reason */
  const send = (delta, finish_reason = null) => event({ choices: [{ index: 0, delta, finish_reason }] })

  res.writeHead(200, { 'content-type': 'text/event-stream' })
  send({ role: 'assistant' })
  /** @type {Call[] | undefined} */
  const calls = step < (script.loop ?? 0) ? [{ name: 'noop' }] : script.batches?.[step]
  if (calls) {
    for (const [index, { name, args = {} }] of calls.entries()) {
      const id = `call_${serial}_${index}`
      send({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: JSON.stringify(args) } }] })
    }
  } else {
    for (let i = 0; i < (script.deltas ?? 1); i++) {
      if (i > 0 && script.everyMs) await sleep(script.everyMs)
      if (res.destroyed) return
      if (!send({ content: deltaText(i) })) await once(res, 'drain')
    }
    if (script.hold) return
  }
  send({}, calls ? 'tool_calls' : 'stop')
  event({ choices: [], usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 } })
  res.end('data: [DONE]\n\n')
}

/** Listens on a free port of 127.0.0.1. `url` ends in `/v1`; the log is at `/log/<id>`. */
export async function startMock() {
  /** @type {Map<string, LoggedRequest[]>} */
  const log = new Map()
  let serial = 0

  const server = createServer(async (req, res) => {
    try {
      if (req.method === 'GET' && req.url?.startsWith('/log/')) {
        return sendJson(res, 200, { requests: log.get(decodeURIComponent(req.url.slice(5))) ?? [] })
      }
      if (req.method !== 'POST' || req.url !== '/v1/chat/completions') return refuse(res, 404, 'not found')

      const { messages, script, step, error } = parseRequest(await text(req))
      /** @type {LoggedRequest} */
      const entry = { at: now(), status: error ? 400 : 200, error, closedAt: null, messages }
      log.set(script.id, [...(log.get(script.id) ?? []), entry])
      if (error) return refuse(res, 400, error)
      res.on('close', () => {
        if (!res.writableEnded) entry.closedAt = now()
      })
      await streamReply(res, script, step, ++serial)
    } catch (error) {
      if (res.headersSent) res.destroy()
      else refuse(res, 400, `bad request or script: ${error}`)
    }
  })
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening')

  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address())
  return { url: `http://127.0.0.1:${port}/v1`, close: () => server.close().closeAllConnections() }
}

const main = process.argv[1] ?? ''
if (existsSync(main) && realpathSync(main) === fileURLToPath(import.meta.url)) {
  const { url } = await startMock()
  if (process.send) process.on('disconnect', () => process.exit()).send?.(url)
  else console.log(url)
}
