import { Readable, Writable } from 'node:stream'
import { ndJsonStream } from '@agentclientprotocol/sdk'
import { type AcpOptions, serveAcp } from '../../integrations/acp/index.ts'
import type { McpConnection, McpOptions } from '../../integrations/mcp/index.ts'
import { type Ask, FRESH_PERMISSIONS, modeInForce } from '../../permissions/index.ts'
import { createRuntime } from '../../session/index.ts'
import { Mode } from '../conversation/mode.ts'
import { EXIT, firstSignal, UsageError } from '../exit.ts'
import { withMcp } from '../setup/agent/mcp.ts'
import { type AgentFlags, typedModeOf } from '../setup/flags.ts'
import { workFolderOf } from '../setup/places.ts'
import { fileSystemOf, storeOf } from '../setup/storage.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { clean } from '../terminal/clean.ts'
import { agentsOf } from './serve/agent.ts'

/** `belay acp`: serves an editor on standard input and output, until it closes them. */
export async function acp(flags: AgentFlags, version: string): Promise<number> {
  if (flags.continue || flags.session !== undefined) {
    throw new UsageError('With belay acp, the editor chooses the session. Leave out --session and --continue.')
  }
  // Before the user's own agent is loaded, since it may print.
  const output = takeStdout()
  const workspace = farWorkspace()
  const worktree = await workFolderOf(flags)
  const { agent, modeIn } = await agentsOf(flags, worktree)
  const editors = new Map<string, { mcp: McpConnection | undefined; ask: Ask }>()
  const runtime = await createRuntime({
    dataDir: flags.dataDir,
    store: storeOf(flags),
    fileSystem: fileSystemOf(flags),
    workspace,
    async agent(info) {
      const base = await agent(info)
      const { permissions } = base.options
      const editor = editors.get(info.id)
      // A server that both the editor and the flags name keeps the flags' settings.
      const equipment = await withMcp(base.options, editor?.mcp)
      const ask = permissions?.ask ?? editor?.ask
      return base.with({ ...equipment, permissions: { ...permissions, ask, durable: false } })
    },
  })

  const attach: AcpOptions['attach'] = async (session, { mcpServers, ask, signal }) => {
    const own = await modeIn((await session.info()).worktree ?? worktree)
    await new Mode(own, typedModeOf(flags) !== undefined).applyTo(session)
    const { info, permissions } = await session.state()
    // MCP servers run on this machine, where a far folder means nothing.
    const mcp = await connect({ mcpServers, cwd: workspace ? process.cwd() : info.worktree, signal })
    const editor = { mcp, ask }
    editors.set(session.id, editor)
    return {
      mode: modeInForce({ ...FRESH_PERMISSIONS, ...permissions }, { mode: own }),
      async close() {
        if (editors.get(session.id) === editor) editors.delete(session.id)
        await mcp?.close()
      },
    }
  }

  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>
  const far = workspace && { workspace, worktree }
  const connection = serveAcp(ndJsonStream(Writable.toWeb(output), input), { runtime, version, attach, far })
  try {
    return await Promise.race([firstSignal(), connection.closed.then(() => EXIT.done)])
  } finally {
    await connection.close().finally(() => runtime.close())
  }
}

/** Loads the MCP client only for an editor that has servers. */
async function connect(options: McpOptions): Promise<McpConnection | undefined> {
  if (Object.keys(options.mcpServers).length === 0) return undefined
  const mcp = await (await import('../../integrations/mcp/index.ts')).connectMcp(options)
  for (const { error } of mcp.failed) console.error(`belay: ${clean(error.message)}`)
  return mcp
}

/** Keeps standard output for the protocol. Whatever else is printed there goes to standard error. */
function takeStdout(): Writable {
  const write = process.stdout.write.bind(process.stdout)
  process.stdout.write = process.stderr.write.bind(process.stderr)
  // A failed write reaches the connection through its callback.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})
  return new Writable({ write: (chunk: Buffer, _, done) => void write(chunk, done) })
}
