// A Chat Completions server on loopback whose turns never end. Each reply is some paced words, and then a call.
import { once } from 'node:events'
import { createServer, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'

const TICK_MS = 5

export interface PacedModel {
  baseURL: string
  /** How many text deltas it has sent. */
  sent(): number
}

export async function servePacedModel(deltaMs: number, wordsPerReply: number): Promise<PacedModel> {
  /** Each open reply, with how many words it has had. One timer serves them all, so that the mock stays cheap. */
  const replies = new Map<ServerResponse, { words: number; dueAt: number }>()
  let [sent, calls] = [0, 0]
  const event = (delta: object, reason: string | null = null): string =>
    `data: ${JSON.stringify({ id: 'bench', model: 'paced', choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`

  setInterval(() => {
    const now = performance.now()
    for (const [response, reply] of replies) {
      if (reply.dueAt > now) continue
      reply.dueAt += deltaMs
      if (reply.words < wordsPerReply) {
        response.write(event({ content: `w${reply.words++} ` }))
        sent++
        continue
      }
      const call = { index: 0, id: `call_${++calls}`, function: { name: 'note', arguments: `{"count":${calls}}` } }
      response.end(`${event({ tool_calls: [call] }, 'tool_calls')}data: [DONE]\n\n`)
      replies.delete(response)
    }
  }, TICK_MS).unref()

  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    request.resume().on('end', () => {
      response.writeHead(200, { 'content-type': 'text/event-stream' }).on('close', () => replies.delete(response))
      replies.set(response, { words: 0, dueAt: performance.now() })
    })
  })
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4_096 }).unref(), 'listening')
  return { baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, sent: () => sent }
}
