import type { Tool } from '../../executor/index.ts'
import type { McpOptions } from '../../integrations/mcp/index.ts'
import { messageOf } from '../../messages/index.ts'
import { beforeExit, UsageError } from '../exit.ts'
import { clean } from '../terminal/clean.ts'
import type { AgentFlags } from './flags.ts'
import { readText } from './text-file.ts'

let connected: Promise<Tool[]> | undefined

/** The tools of `--mcp-config`. Its servers start once, in the first folder, and serve every turn until the exit. */
export async function mcpTools({ mcpConfig }: AgentFlags, cwd: string): Promise<Tool[]> {
  if (mcpConfig === undefined) return []
  connected ??= connect(mcpConfig, cwd)
  return connected
}

async function connect(path: string, cwd: string): Promise<Tool[]> {
  const mcpServers = await serversIn(path)
  const { connectMcp } = await import('../../integrations/mcp/index.ts')
  const { tools, failed, close } = await connectMcp({ mcpServers, cwd })
  beforeExit(close)
  for (const { error } of failed) process.stderr.write(`belay: ${clean(error.message)}\n`)
  return tools
}

async function serversIn(path: string): Promise<McpOptions['mcpServers']> {
  // VS Code calls the key "servers".
  const { servers, mcpServers = servers } = Object(await readJson(path))
  if (typeof mcpServers === 'object' && mcpServers && !Array.isArray(mcpServers)) return mcpServers
  throw new UsageError(`${path} names no servers. Write { "mcpServers": { "NAME": { "command": "..." } } }.`)
}

async function readJson(path: string): Promise<unknown> {
  try {
    return JSON.parse(await readText(path))
  } catch (error) {
    throw new UsageError(`--mcp-config names ${path}, which cannot be read as JSON: ${messageOf(error)}`)
  }
}
