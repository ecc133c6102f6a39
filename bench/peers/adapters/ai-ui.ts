// The AI SDK's other documented way to keep history: UI messages, as a chat application stores them.
import { convertToModelMessages, generateId, streamText, toUIMessageStream, type UIMessage } from 'ai'
import type { Run, StartOptions } from '../types.ts'
import { settings } from './ai-settings.ts'

export function start(options: StartOptions): Run {
  const controller = new AbortController()
  let messages: UIMessage[] = [
    ...((options.history ?? []) as UIMessage[]),
    { id: generateId(), role: 'user', parts: [{ type: 'text', text: options.prompt }] },
  ]

  async function run() {
    const { stream } = streamText({
      ...settings(options),
      messages: await convertToModelMessages(messages, { ignoreIncompleteToolCalls: true }),
      abortSignal: controller.signal,
    })
    const chunks = toUIMessageStream({
      stream,
      originalMessages: messages,
      onEnd: (end) => {
        messages = end.messages
      },
    })
    for await (const chunk of chunks) {
      if (chunk.type === 'text-delta') options.onDelta(chunk.delta)
      if (chunk.type === 'error') throw new Error(chunk.errorText)
    }
  }

  return { done: run(), abort: () => controller.abort(), history: () => messages }
}
