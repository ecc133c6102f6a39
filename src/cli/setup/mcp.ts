import type { JSONVisitor } from 'jsonc-parser'
import type { AgentOptions } from '../../agent/index.ts'
import type { McpConnection, McpOptions } from '../../integrations/mcp/index.ts'
import { messageOf } from '../../messages/index.ts'
import { beforeExit, UsageError } from '../exit.ts'
import { clean } from '../terminal/clean.ts'
import type { AgentFlags } from './flags.ts'
import { readText } from './text-file.ts'
import { farWorkspace } from './workspace.ts'

type Equipment = Pick<AgentOptions, 'tools' | 'system'>

let connected: Promise<McpConnection> | undefined

/**
 * The servers of `--mcp-config`. They start once, in the first folder, and serve every turn until the exit. They always
 * run on this machine, so with a workspace they start in the current folder.
 */
export async function mcpServersOf({ mcpConfig }: AgentFlags, cwd: string): Promise<McpConnection | undefined> {
  if (mcpConfig === undefined) return undefined
  connected ??= connect(mcpConfig, farWorkspace() ? process.cwd() : cwd)
  return connected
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

async function connect(path: string, cwd: string): Promise<McpConnection> {
  const mcpServers = await serversIn(path)
  const { connectMcp } = await import('../../integrations/mcp/index.ts')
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
    return await parseJsonc(await readText(path))
  } catch (error) {
    throw new UsageError(`--mcp-config names ${path}, which cannot be read as JSON: ${messageOf(error)}`)
  }
}

/** JSON as editors allow it, with comments and trailing commas. An error quotes nothing, as the file may hold keys. */
async function parseJsonc(text: string): Promise<unknown> {
  const { parse, printParseErrorCode, visit } = await import('jsonc-parser')
  const options = { allowTrailingComma: true }
  const onError: JSONVisitor['onError'] = (code, _offset, _length, line, column) => {
    const what = printParseErrorCode(code)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase()
    throw new Error(`${what} at line ${line + 1}, column ${column + 1}.`)
  }
  visit(text, { onError }, options)
  return parse(text, undefined, options)
}
