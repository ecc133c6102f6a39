// Baseline: fetch, split, JSON.parse. Only whole steps enter the history.
import type { Run, StartOptions } from '../types.ts'
import { anyObject, callTool } from './common.ts'

interface Call {
  id: string
  function: { name: string; arguments: string }
}

export function start({ url, prompt, tools, history = [], onDelta }: StartOptions): Run {
  const controller = new AbortController()
  const { signal } = controller
  const messages = [...(history as object[]), { role: 'user', content: prompt }]
  const declared = tools.map(({ name }) => ({ type: 'function', function: { name, parameters: anyObject } }))

  async function generate() {
    const response = await fetch(`${url}/chat/completions`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'mock', stream: true, messages, tools: declared }),
      signal,
    })
    if (!response.ok) throw new Error(await response.text())
    const decoder = new TextDecoder()
    const calls: Call[] = []
    let content = ''
    let rest = ''
    for await (const bytes of response.body ?? []) {
      const events = (rest + decoder.decode(bytes, { stream: true })).split('\n\n')
      rest = events.pop() ?? ''
      for (const event of events) {
        if (event === 'data: [DONE]') continue
        const delta = JSON.parse(event.slice('data: '.length)).choices[0]?.delta
        // The mock sends each call whole.
        if (delta?.tool_calls) calls.push(...delta.tool_calls)
        if (delta?.content) {
          content += delta.content
          onDelta(delta.content)
        }
      }
    }
    return { content, calls }
  }

  async function loop() {
    for (;;) {
      const { content, calls } = await generate()
      if (calls.length === 0) return void messages.push({ role: 'assistant', content })
      const results = await Promise.all(
        calls.map(async ({ id, function: call }) => ({
          role: 'tool',
          tool_call_id: id,
          content: await callTool(tools, call.name, call.arguments, signal),
        })),
      )
      messages.push({ role: 'assistant', content, tool_calls: calls }, ...results)
    }
  }

  return { done: loop(), abort: () => controller.abort(), history: () => messages }
}
