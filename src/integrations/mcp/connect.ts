import type { Tool } from '../../executor/index.ts'
import { BelayError, toBelayError } from '../../messages/index.ts'
import { detached } from '../../scope/index.ts'
import { type McpServerConfig, parseServer } from './config.ts'
import { Server } from './server.ts'
import { namer, toolOf } from './tools.ts'

export interface McpOptions {
  /** As in the JSON files of other MCP clients. */
  mcpServers: Record<string, McpServerConfig>
  /** Where stdio servers start. The current folder by default. */
  cwd?: string
  /** Gives up on connecting. It has no effect afterwards. */
  signal?: AbortSignal
}

export interface McpFailure {
  server: string
  error: BelayError
}

export interface McpConnection extends AsyncDisposable {
  tools: Tool[]
  /** What the servers say on how to use their tools, worded for a system prompt. Empty if they say nothing. */
  instructions: string
  /** The servers that could not be used. The others work all the same. */
  failed: McpFailure[]
  /**
   * Replaces `tools` and `instructions` with the servers' current ones. Call it between turns.
   * Only a server whose tools may have changed is asked. It never rejects.
   */
  refresh(): Promise<void>
  /** Resolves once every server's processes are gone. */
  close(): Promise<void>
}

/**
 * Connects to MCP servers, side by side, and gives their tools. They stay connected until `close`.
 *
 * @example
 * const mcp = await connectMcp({ mcpServers: { docs: { command: 'node', args: ['docs-server.js'] } } })
 * await new Agent({ model, tools: mcp.tools }).run('What does the manual say on ropes?').result
 * await mcp.close()
 */
export async function connectMcp(options: McpOptions): Promise<McpConnection> {
  const { mcpServers, signal }: Partial<McpOptions> = options ?? {}
  if (typeof mcpServers !== 'object' || !mcpServers || Array.isArray(mcpServers)) {
    throw new BelayError('mcp-config', '"mcpServers" must be an object, with an entry for each server by its name.')
  }
  signal?.throwIfAborted()
  const entries = Object.entries(mcpServers).filter(([, entry]) => entry?.disabled !== true && entry?.enabled !== false)
  const results = await detached(() => Promise.all(entries.map(([name, entry]) => open(name, entry, options))))
  const servers = results.filter((result) => result instanceof Server)
  const close = async (): Promise<void> => {
    await detached(() => Promise.all(servers.map((server) => server.close())))
  }
  if (signal?.aborted) {
    await close()
    throw signal.reason
  }
  const nameOf = namer()
  const offered = (): Pick<McpConnection, 'tools' | 'instructions'> => ({
    tools: servers.flatMap((server) =>
      server.definitions.map((definition) => toolOf(nameOf(server.name, definition.name), server, definition)),
    ),
    instructions: servers.flatMap(instructionsOf).join('\n\n'),
  })
  const connection: McpConnection = {
    ...offered(),
    failed: results.filter((result) => 'error' in result),
    async refresh() {
      await Promise.all(servers.map((server) => server.refresh()))
      Object.assign(connection, offered())
    },
    close,
    [Symbol.asyncDispose]: close,
  }
  return connection
}

function instructionsOf({ name, instructions }: Server): string[] {
  return instructions ? [`The MCP server "${name}" says this about its own tools:\n\n${instructions}`] : []
}

async function open(name: string, entry: unknown, { cwd = '.', signal }: McpOptions): Promise<Server | McpFailure> {
  try {
    const server = new Server(name, parseServer(entry, cwd), cwd)
    await server.open(signal)
    return server
  } catch (thrown) {
    const { code, message, cause } = toBelayError(thrown, 'mcp-unavailable')
    return { server: name, error: new BelayError(code, `The MCP server "${name}" ${message}`, { cause }) }
  }
}
