import { once } from 'node:events'
import { serve } from '@hono/node-server'
import { AbstractChat, DefaultChatTransport } from 'ai'
import { onTestFinished } from 'vitest'
import { createApp } from '../../src/exports/server.ts'
import { fromUIMessages, toUIMessageStreamResponse } from '../../src/exports/ui.ts'
import { listen } from '../../src/server/index.ts'
import { AUTH, TOKEN } from '../server/support.ts'
import { latch, tool, untilAborted } from '../support/runs.ts'
import { startSession } from '../support/sessions.ts'

/** The class under `useChat`, with its state in a plain object. */
export function chatWith(transport, options) {
  let changed = latch()
  const state = {
    status: 'ready',
    error: undefined,
    messages: [],
    snapshot: (value) => structuredClone(value),
    pushMessage: (message) => state.replaceMessage(state.messages.length, message),
    popMessage: () => state.messages.pop(),
    replaceMessage(index, message) {
      state.messages = state.messages.toSpliced(index, 1, structuredClone(message))
      changed.open()
      changed = latch()
    },
  }
  const chat = new (class extends AbstractChat {})({
    ...options,
    state,
    transport: new DefaultChatTransport(transport),
  })
  /** The first part of the last message that passes the test, once there is one. */
  async function shown(test) {
    while (!chat.lastMessage?.parts.some(test)) await changed.opened
    return chat.lastMessage.parts.find(test)
  }
  return { chat, shown }
}

/** A route of the user's own, on a real socket. */
export async function ownRoute(agent, options, chatOptions) {
  const runs = []
  async function fetch(request) {
    const { messages } = await request.json()
    runs.push(agent.run(undefined, { history: fromUIMessages(messages, options) }))
    return toUIMessageStreamResponse(runs.at(-1), options)
  }
  const server = serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false })
  await once(server, 'listening')
  onTestFinished(() => void server.close().closeAllConnections())
  return { runs, ...chatWith({ api: `http://127.0.0.1:${server.address().port}` }, chatOptions) }
}

/** A tool that prints, and then works until it is stopped. */
export function climbing() {
  const reached = latch()
  const climb = tool('climb', (_, { signal, update }) => {
    signal.addEventListener('abort', reached.open)
    update('half-way')
    return untilAborted(signal)
  })
  return { climb, reached: reached.opened }
}

/** A session behind Belay's server, on a real socket. */
export async function servedSession(agent, options = {}) {
  const { runtime, session } = await startSession(agent)
  const listener = await listen(createApp({ runtime, token: TOKEN, ...options }), '127.0.0.1', 0)
  onTestFinished(() => listener.drain(() => runtime.close()))
  const url = `http://127.0.0.1:${listener.port}/api/sessions/${session.id}`
  const post = (path, body) => fetch(url + path, { method: 'POST', headers: AUTH, body: JSON.stringify(body) })
  return { session, url, post }
}
