// AI SDK Core. History is `responseMessages`, or after an abort the steps given to `onAbort`.
import { type ModelMessage, streamText } from 'ai'
import type { Run, StartOptions } from '../types.ts'
import { settings } from './ai-settings.ts'

export function start(options: StartOptions): Run {
  const controller = new AbortController()
  const input: ModelMessage[] = [
    ...((options.history ?? []) as ModelMessage[]),
    { role: 'user', content: options.prompt },
  ]
  let output: ModelMessage[] = []

  async function run() {
    const { stream } = streamText({
      ...settings(options),
      messages: input,
      abortSignal: controller.signal,
      onEnd: ({ responseMessages }) => {
        output = responseMessages
      },
      onAbort: ({ steps }) => {
        output = steps.flatMap((step) => step.response.messages)
      },
    })
    for await (const part of stream) {
      if (part.type === 'text-delta') options.onDelta(part.text)
      if (part.type === 'error') throw part.error
    }
  }

  return { done: run(), abort: () => controller.abort(), history: () => [...input, ...output] }
}
