// A route of your own for the AI SDK's useChat. Stop reaches the tool, and the chat goes on from the browser's history.
import { setTimeout as sleep } from 'node:timers/promises'
import { DefaultChatTransport, readUIMessageStream, type UIMessage } from 'ai'
import { Agent, defineTool } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { fromUIMessages, toUIMessageStreamResponse } from 'belay-agent/ui'
import { z } from 'zod'

const climb = defineTool({
  name: 'climb',
  description: 'Climb the route',
  parameters: z.object({}),
  execute(_, { signal, update }) {
    signal.addEventListener('abort', () => console.log('the tool was stopped'))
    update('half-way')
    return sleep(60_000, 'at the top', { signal })
  },
})
const agent = new Agent({ model: scriptedModel([{ calls: [{ name: 'climb' }] }, 'We got half-way.']), tools: [climb] })

async function POST(request: Request): Promise<Response> {
  const { messages } = (await request.json()) as { messages: unknown }
  return toUIMessageStreamResponse(agent.run(undefined, { history: fromUIMessages(messages), signal: request.signal }))
}

// The rest is what useChat does in the browser.
const transport = new DefaultChatTransport({
  api: 'http://localhost/api/chat',
  fetch: (url, init) => POST(new Request(url, init)),
})
const messages: UIMessage[] = []
for (const text of ['Climb', 'How far did we get?']) {
  const stop = new AbortController()
  const at = messages.push({ id: text, role: 'user', parts: [{ type: 'text', text }] })
  const request = { chatId: 'chat', trigger: 'submit-message', messageId: undefined, messages } as const
  const stream = await transport.sendMessages({ ...request, abortSignal: stop.signal })
  for await (const message of readUIMessageStream({ stream })) {
    messages[at] = message
    if (!message.parts.some((part) => 'preliminary' in part && part.preliminary)) continue
    stop.abort()
    break
  }
}
for (const part of messages.at(-1)?.parts ?? []) if (part.type === 'text') console.log(part.text)
