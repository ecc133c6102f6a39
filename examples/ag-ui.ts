// An AG-UI client on Belay's server, with a Stop that reaches the tool.
import { setTimeout as sleep } from 'node:timers/promises'
import { HttpAgent } from '@ag-ui/client'
import { Agent, defineTool } from 'belay-agent'
import { createApp } from 'belay-agent/server'
import { createRuntime, MemoryStore } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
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
const model = scriptedModel([{ calls: [{ name: 'climb' }] }, 'We got half-way.'])
const runtime = await createRuntime({ agent: new Agent({ model, tools: [climb] }), store: new MemoryStore() })
const token = crypto.randomUUID()
const app = createApp({ runtime, token })
const session = await runtime.createSession()

// In a browser, this is plain fetch.
const send = async (url: string, init: RequestInit): Promise<Response> => app.request(url, init)
const url = `http://localhost/api/sessions/${session.id}`
const headers = { Authorization: `Bearer ${token}` }
const agent = new HttpAgent({ url: `${url}/ag-ui`, headers, fetch: send })
const stop = () => send(`${url}/stop`, { method: 'POST', headers, body: '{"mode":"force"}' })

for (const content of ['Climb', 'How far did we get?']) {
  agent.addMessage({ id: crypto.randomUUID(), role: 'user', content })
  await agent.runAgent(
    {},
    { onCustomEvent: () => void stop(), onRunFinishedEvent: ({ event }) => console.log(event.outcome?.type) },
  )
}
console.log(agent.messages.at(-1)?.content)
await runtime.close()
