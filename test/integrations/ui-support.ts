import { AbstractChat, DefaultChatTransport } from 'ai'
import { onTestFinished } from 'vitest'
import { createApp } from '../../src/exports/server.ts'
import { listen } from '../../src/server/index.ts'
import { AUTH, TOKEN } from '../server/support.ts'
import { latch, tool, untilAborted } from '../support/runs.ts'
import { startSession } from '../support/sessions.ts'

/** The class under `useChat`, with its state in a plain object. */
export function chatWith(transport) {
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
  const chat = new (class extends AbstractChat {})({ state, transport: new DefaultChatTransport(transport) })
  /** The first part of the last message that passes the test, once there is one. */
  async function shown(test) {
    while (!chat.lastMessage?.parts.some(test)) await changed.opened
    return chat.lastMessage.parts.find(test)
  }
  return { chat, shown }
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
