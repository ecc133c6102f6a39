// Baseline: the AI SDK's provider layer alone. Only whole steps enter the history.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import type { Run, StartOptions } from '../types.ts'
import { anyObject, callTool, shared } from './common.ts'

const modelFor = shared(({ url }) => createOpenAICompatible({ name: 'mock', baseURL: url }).chatModel('mock'))

type Prompt = Parameters<ReturnType<typeof modelFor>['doStream']>[0]['prompt']

export function start(options: StartOptions): Run {
  const { prompt, tools, history = [], onDelta } = options
  const controller = new AbortController()
  const { signal } = controller
  const messages: Prompt = [...(history as Prompt), { role: 'user', content: [{ type: 'text', text: prompt }] }]
  const declared = tools.map(({ name }) => ({ type: 'function' as const, name, inputSchema: anyObject }))

  async function generate() {
    const { stream } = await modelFor(options).doStream({ prompt: messages, tools: declared, abortSignal: signal })
    const calls = []
    let text = ''
    for await (const part of stream) {
      if (part.type === 'error') throw part.error
      if (part.type === 'tool-call') calls.push(part)
      if (part.type === 'text-delta') {
        text += part.delta
        onDelta(part.delta)
      }
    }
    return { text, calls }
  }

  async function loop() {
    for (;;) {
      const { text, calls } = await generate()
      if (calls.length === 0) return void messages.push({ role: 'assistant', content: [{ type: 'text', text }] })
      const results = await Promise.all(
        calls.map(async ({ toolCallId, toolName, input }) => ({
          type: 'tool-result' as const,
          toolCallId,
          toolName,
          output: { type: 'text' as const, value: await callTool(tools, toolName, input, signal) },
        })),
      )
      messages.push(
        { role: 'assistant', content: calls.map((call) => ({ ...call, input: JSON.parse(call.input) })) },
        { role: 'tool', content: results },
      )
    }
  }

  return { done: loop(), abort: () => controller.abort(), history: () => messages }
}
