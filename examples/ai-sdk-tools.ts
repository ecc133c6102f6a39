// A tool written for the AI SDK, unchanged: its progress streams, and its needsApproval is honoured.
import { tool } from 'ai'
import { Agent } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { fromAiTools } from 'belay-agent/tools'
import { z } from 'zod'

const order = tool({
  description: 'Orders rope',
  inputSchema: z.object({ metres: z.number() }),
  needsApproval: ({ metres }) => metres > 100,
  async *execute({ metres }) {
    yield { state: 'cutting' }
    yield { state: 'sent', metres }
  },
})

const ordering = (metres: number) => ({ calls: [{ name: 'order', args: { metres } }] })
const model = scriptedModel([ordering(60), ordering(6000), 'One rope is on its way.'])
const agent = new Agent({ model, tools: fromAiTools({ order }), permissions: { mode: 'auto', ask: () => 'deny' } })

for await (const event of agent.run('Order two ropes')) {
  if (event.type === 'permission-asked') console.log(`asked: ${JSON.stringify(event.args)}`)
  if (event.type === 'tool-end') console.log(`${event.status}: ${event.content}`)
}
