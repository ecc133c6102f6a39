// Tools from an MCP server, and a stop that reaches the server.
import { fileURLToPath } from 'node:url'
import { Agent } from 'belay-agent'
import { connectMcp } from 'belay-agent/mcp'
import { scriptedModel } from 'belay-agent/testing'

const server = fileURLToPath(new URL('servers/winch.mjs', import.meta.url))
const mcp = await connectMcp({ mcpServers: { winch: { command: 'node', args: [server] } } })
for (const { error } of mcp.failed) console.error(error.message)

const model = scriptedModel([{ calls: [{ name: 'winch__haul' }] }, { calls: [{ name: 'winch__state' }] }, 'It halted.'])
const agent = new Agent({ model, tools: mcp.tools })

const run = agent.run('Haul the bag up')
for await (const event of run) {
  if (event.type === 'tool-update') run.stop('force')
  if (event.type === 'tool-end') console.log(`${event.name}: ${event.status}`)
}

const { messages } = await run.result
for await (const event of agent.run('Is it still hauling?', { history: messages })) {
  if (event.type === 'tool-end') console.log(`${event.name}: ${event.content}`)
}
await mcp.close()
