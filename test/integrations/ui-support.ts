import { AbstractChat, DefaultChatTransport } from 'ai'
import { latch, tool, untilAborted } from '../support/runs.ts'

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
