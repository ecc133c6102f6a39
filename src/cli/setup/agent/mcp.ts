import type { AgentOptions } from '../../../agent/index.ts'
import type { McpConnection, McpOptions } from '../../../integrations/mcp/index.ts'
import { messageOf } from '../../../messages/index.ts'
import { beforeExit, UsageError } from '../../exit.ts'
import { clean } from '../../terminal/clean.ts'
import type { AgentFlags, ServerGroup } from '../flags.ts'
import { readText } from '../text-file.ts'
import { farWorkspace } from '../workspace.ts'

type Equipment = Pick<AgentOptions, 'tools' | 'system'>

const connected = new Map<string, Promise<McpConnection>>()
let ofFlag: Promise<McpOptions['mcpServers']> | undefined

/**
 * The servers of the configuration and of `--mcp-config`, which replaces any of the same name. They start once, and
 * serve every turn until the exit. They always run on this machine: a project's in its own folder, and the others in
 * the first worktree, or with a workspace in the current folder.
 */
export async function mcpServersOf(flags: AgentFlags, worktree: string): Promise<McpConnection[]> {
  if (flags.mcpConfig !== undefined) ofFlag ??= serversIn(flags.mcpConfig)
  const named = (await ofFlag) ?? {}
  const configured = (flags.configuredServers ?? []).map(({ mcpServers, cwd }) => ({
    mcpServers: Object.fromEntries(Object.entries(mcpServers).filter(([name]) => !Object.hasOwn(named, name))),
    cwd,
  }))
  const groups = [...configured, { mcpServers: named }].filter(({ mcpServers }) => Object.keys(mcpServers).length > 0)
  return Promise.all(groups.map((group) => connectOnce(group, farWorkspace() ? process.cwd() : worktree)))
}

export async function withAllMcp(own: Equipment, connections: readonly McpConnection[]): Promise<Equipment> {
  let equipment: Equipment = { tools: own.tools ?? [], system: own.system }
  for (const mcp of connections) equipment = await withMcp(equipment, mcp)
  return equipment
}

/** An agent's tools and system prompt, with what the servers offer now. Where a name is taken, the agent's tool stays. */
export async function withMcp({ tools = [], system }: Equipment, mcp: McpConnection | undefined): Promise<Equipment> {
  await mcp?.refresh()
  const taken = new Set(tools.map(({ name }) => name))
  const added = mcp?.tools.filter(({ name }) => !taken.has(name)) ?? []
  if (!mcp || added.length === 0) return { tools, system }
  const { instructions } = mcp
  const extend = (own: string | undefined): string => [own, instructions].filter(Boolean).join('\n\n')
  return {
    tools: [...tools, ...added],
    system:
      typeof system === 'function'
        ? async (context, signal) => extend(await system(context, signal))
        : extend(system) || undefined,
  }
}

function connectOnce(group: ServerGroup, defaultFolder: string): Promise<McpConnection> {
  const key = JSON.stringify(group)
  const connection = connected.get(key) ?? connect(group.mcpServers, group.cwd ?? defaultFolder)
  connected.set(key, connection)
  return connection
}

async function connect(mcpServers: McpOptions['mcpServers'], cwd: string): Promise<McpConnection> {
  const { connectMcp } = await import('../../../integrations/mcp/index.ts')
  const mcp = await connectMcp({ mcpServers, cwd })
  beforeExit(mcp.close)
  for (const { error } of mcp.failed) process.stderr.write(`belay: ${clean(error.message)}\n`)
  return mcp
}

export async function serversIn(path: string): Promise<McpOptions['mcpServers']> {
  // VS Code calls the key "servers".
  const { servers, mcpServers = servers } = Object(await readJson(path))
  if (typeof mcpServers === 'object' && mcpServers && !Array.isArray(mcpServers)) return mcpServers
  throw new UsageError(`${path} names no servers. Write { "mcpServers": { "NAME": { "command": "..." } } }.`)
}

async function readJson(path: string): Promise<unknown> {
  try {
    return (await import('../../config/jsonc.ts')).parseJsonc(await readText(path))
  } catch (error) {
    throw new UsageError(`--mcp-config names ${path}, which cannot be read as JSON: ${messageOf(error)}`)
  }
}
