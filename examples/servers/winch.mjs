// The MCP server that ../mcp.ts starts.
import { once } from 'node:events'
import { McpServer } from '@modelcontextprotocol/server'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'

const server = new McpServer({ name: 'winch', version: '1.0.0' })
let state = 'idle'
const report = () => ({ content: [{ type: 'text', text: state }] })

server.registerTool('state', { description: 'What the winch is doing' }, report)
server.registerTool('haul', { description: 'Hauls until it is cancelled' }, async ({ mcpReq }) => {
  state = 'hauling'
  const cancelled = once(mcpReq.signal, 'abort')
  const { progressToken } = mcpReq._meta
  await mcpReq.notify({ method: 'notifications/progress', params: { progressToken, progress: 1 } })
  await cancelled
  state = 'halted by a cancellation'
  return report()
})
await server.connect(new StdioServerTransport())
