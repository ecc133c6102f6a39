import { realpath } from 'node:fs/promises'
import { isAbsolute } from 'node:path'
import {
  type AgentContext,
  agent,
  type McpServer,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  RequestError,
  type SessionMode,
  type SessionModeState,
  type Stream,
} from '@agentclientprotocol/sdk'
import {
  BelayError,
  checkOneOf,
  PERMISSION_MODES,
  type PermissionMode,
  type SessionInfo,
  toBelayError,
} from '../../messages/index.ts'
import type { Ask } from '../../permissions/index.ts'
import type { RemoteWorkspace } from '../../remote/index.ts'
import type { Runtime, Session } from '../../session/index.ts'
import type { McpServerConfig } from '../mcp/index.ts'
import { EditorSession } from './editor-session.ts'

/** What the caller of `serveAcp` keeps for a session while an editor has it open. */
interface Attachment {
  /** The permission mode in force. */
  mode: PermissionMode
  close(): Promise<void>
}

export interface AcpOptions {
  runtime: Runtime
  version: string
  /** The runtime's workspace, and the folder there that stands for whichever folder the editor has open. */
  far?: { workspace: RemoteWorkspace; worktree: string } | undefined
  /** From now on, the session's agent is to have these servers' tools, and to put its questions through `ask`. */
  attach(
    session: Session,
    editor: { mcpServers: Record<string, McpServerConfig>; ask: Ask; signal: AbortSignal },
  ): Promise<Attachment>
}

interface AcpConnection {
  /** Resolves when the editor has hung up. */
  closed: Promise<void>
  /** Hangs up, stops the turns and closes the attachments. */
  close(): Promise<void>
}

const MODES: (SessionMode & { id: PermissionMode })[] = [
  { id: 'ask', name: 'Ask', description: 'Ask before anything but reading' },
  { id: 'accept-edits', name: 'Accept edits', description: 'Edit the project without asking' },
  { id: 'auto', name: 'Auto', description: 'Run every call without asking' },
]

const CAPABILITIES = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true },
  sessionCapabilities: { list: {}, close: {} },
}

const INVALID_PARAMS = -32602
const RPC_CODES: Record<string, number> = {
  'invalid-input': INVALID_PARAMS,
  'invalid-option': INVALID_PARAMS,
  'invalid-worktree': INVALID_PARAMS,
  'session-not-found': -32002,
}

/** Speaks the Agent Client Protocol on a stream. */
export function serveAcp(stream: Stream, { runtime, version, attach, far }: AcpOptions): AcpConnection {
  const worktreeFor = async (cwd: string): Promise<string> => far?.worktree ?? folderOf(cwd)
  const isReachable = ({ workspace }: SessionInfo): boolean => workspace?.host === far?.workspace.host
  const editorSessions = new Map<string, { editorSession: EditorSession; attachment: Attachment }>()
  const opening = new Set<Promise<unknown>>()

  async function open(
    session: Session,
    { cwd, mcpServers }: NewSessionRequest,
    client: AgentContext,
    signal: AbortSignal,
  ): Promise<SessionModeState> {
    await close(session.id)
    // The editor knows files by its own path to the folder, which may go through a link.
    const editorSession = new EditorSession(session, cwd, client, far?.workspace.toolsFor(session.id))
    const servers = Object.fromEntries(mcpServers.map((server) => [server.name, configOf(server)]))
    const attaching = attach(session, { mcpServers: servers, ask: editorSession.ask, signal })
    opening.add(attaching)
    const attachment = await attaching.finally(() => opening.delete(attaching))
    const replaced = close(session.id)
    editorSessions.set(session.id, { editorSession, attachment })
    await replaced
    return { currentModeId: attachment.mode, availableModes: MODES }
  }

  async function close(sessionId: string): Promise<void> {
    const entry = editorSessions.get(sessionId)
    editorSessions.delete(sessionId)
    await entry?.editorSession.close()
    await entry?.attachment.close()
  }

  function editorSessionOf({ sessionId }: { sessionId: string }): EditorSession {
    const entry = editorSessions.get(sessionId)
    if (entry) return entry.editorSession
    throw new BelayError('session-not-found', `The session ${sessionId} is not open. Load it first.`)
  }

  const connection = agent({ name: 'belay' })
    .onRequest('initialize', () => ({
      protocolVersion: PROTOCOL_VERSION,
      agentInfo: { name: 'belay', title: 'Belay', version },
      agentCapabilities: CAPABILITIES,
    }))
    .onRequest('session/new', ({ params, client, signal }) =>
      withRpcErrors(async () => {
        const session = await runtime.createSession({ worktree: await worktreeFor(params.cwd) })
        return { sessionId: session.id, modes: await open(session, params, client, signal) }
      }),
    )
    .onRequest('session/load', ({ params, client, signal }) =>
      withRpcErrors(async () => {
        const session = await runtime.openSession(params.sessionId)
        const { worktree, workspace } = await session.info()
        if (Boolean(workspace) !== Boolean(far)) {
          const message = workspace
            ? `The session works on ${workspace.host}. Start belay acp with the --workspace that reaches it.`
            : 'The session was not made in a workspace. Start belay acp without --workspace.'
          throw new BelayError('invalid-worktree', message)
        }
        if (!worktree || (far ? worktree : await folderOf(worktree)) !== (await worktreeFor(params.cwd))) {
          throw new BelayError(
            'invalid-worktree',
            `The session works in ${worktree ?? 'no folder'}, not ${far?.worktree ?? params.cwd}.`,
          )
        }
        const modes = await open(session, params, client, signal)
        await editorSessionOf(params).replay()
        return { modes }
      }),
    )
    .onRequest('session/list', ({ params: { cwd, cursor } }) =>
      withRpcErrors(async () => {
        const worktree = cwd ? await worktreeFor(cwd) : far?.worktree
        const page = await runtime.listSessions({ worktree, cursor: cursor ?? undefined })
        const sessions = page.sessions
          .filter(isReachable)
          .flatMap(({ id: sessionId, worktree, title, updatedAt }) =>
            worktree ? { sessionId, cwd: cwd ?? worktree, title, updatedAt: new Date(updatedAt).toISOString() } : [],
          )
        return { sessions, nextCursor: page.cursor }
      }),
    )
    .onRequest('session/close', ({ params }) => withRpcErrors(() => close(params.sessionId).then(() => ({}))))
    .onRequest('session/set_mode', ({ params }) =>
      withRpcErrors(async () => {
        await editorSessionOf(params).session.setPermissionMode(checkOneOf('The mode', params.modeId, PERMISSION_MODES))
        return {}
      }),
    )
    .onRequest('session/prompt', ({ params, signal }) =>
      withRpcErrors(async () => ({ stopReason: await editorSessionOf(params).prompt(params.prompt, signal) })),
    )
    // The SDK does not fire the prompt's signal for this.
    .onNotification('session/cancel', ({ params }) => editorSessions.get(params.sessionId)?.editorSession.cancel())
    .connect(stream)

  return {
    closed: connection.closed,
    async close() {
      connection.close()
      await Promise.allSettled(opening)
      await Promise.all([...editorSessions.keys()].map(close))
    },
  }
}

/** Passes an error's message on to the editor. The SDK would replace it with "Internal error". */
function withRpcErrors<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((thrown: unknown) => {
    const { code, message } = toBelayError(thrown, 'internal')
    throw new RequestError(RPC_CODES[code] ?? -32603, message, { code })
  })
}

/** Resolves symbolic links, so that the command line finds the same sessions. */
async function folderOf(cwd: string): Promise<string> {
  const real = isAbsolute(cwd) && (await realpath(cwd).catch(() => undefined))
  if (real) return real
  throw new BelayError('invalid-worktree', `cwd must be the absolute path of a folder, which ${cwd} is not.`)
}

function configOf(server: McpServer): McpServerConfig {
  const record = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]))
  if ('command' in server) return { command: server.command, args: server.args, env: record(server.env) }
  // `connectMcp` says why it cannot use the type `sse`.
  return { type: server.type, url: server.url, headers: record(server.headers) }
}
