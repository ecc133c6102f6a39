import type {
  AbandonReport,
  ClientResult,
  CommandInfo,
  CommandOutputOptions,
  FileDiff,
  LoggedTurn,
  Message,
  PendingChange,
  PendingPermission,
  PermissionAnswer,
  PermissionMode,
  PermissionReply,
  PromptInput,
  RestoreResult,
  RevertPreview,
  RunStatus,
  StopMode,
  TrashItem,
  UnrevertOptions,
  Usage,
} from '../messages/index.ts'
import { readLists, readOutput } from './commands.ts'
import { checkToken, refusal, unreachable } from './error.ts'
import { type EventsOptions, follow } from './events.ts'
import type {
  ListedSession,
  PageQuery,
  PromptRequest,
  RevertedSession,
  RevertPathsRequest,
  RevertRequest,
  ServerConfig,
  SessionDetail,
  StopRequest,
  StreamedEvent,
} from './types.ts'

export interface ClientOptions {
  /** Where the app is, without `/api`. In a browser it may be relative. */
  baseUrl: string | URL
  /** Leave it out where the server's `authorize` goes by cookies. */
  token?: string
  /** Such as `app.request`, in a test. */
  fetch?(url: string, init: RequestInit): Response | Promise<Response>
}

/** Every method rejects with `ApiError`. `id` is a session's. */
export interface Client {
  /** The same client, whose requests are given up when `signal` fires. They then reject as `unreachable`. */
  withSignal(signal: AbortSignal): Client
  config(): Promise<ServerConfig>
  /** The latest first. */
  listSessions(query?: PageQuery): Promise<{ sessions: ListedSession[]; cursor?: string }>
  /** With a random `key`, repeating the call gives the same session. So it does for `fork`. */
  createSession(options?: { worktree?: string; title?: string; key?: string }): Promise<SessionDetail>
  getSession(id: string): Promise<SessionDetail>
  updateSession(id: string, changes: { title: string }): Promise<SessionDetail>
  deleteSession(id: string): Promise<void>
  /** The whole conversation. */
  messages(id: string): Promise<Message[]>
  /** The latest `limit` messages, in order. The `cursor` leads to those before them. */
  messagePage(id: string, query: PageQuery): Promise<{ messages: Message[]; cursor?: string }>
  /** What a turn changed, or without `messageId`, what the whole conversation has. `path` asks for one file or folder. */
  diff(id: string, messageId?: string, query?: { path?: string; maxLength?: number }): Promise<FileDiff[]>
  /** Resolves once the prompt is stored. */
  prompt(id: string, request: PromptRequest): Promise<{ runId: string; messageId: string }>
  /** Resolves once the stop is on record, with the prompts that waited. */
  stop(id: string, mode?: StopMode, options?: StopRequest): Promise<{ unsent: PromptInput[] }>
  /** Removes a queued or unsent prompt. It is not `removed` if its turn has begun, or it is gone. */
  removeWaiting(id: string, promptId: string): Promise<{ removed: boolean }>
  /** The turns, oldest first, with what each changed and whether that is undone. `from` names a message of the first. */
  log(id: string, query?: { from?: string }): Promise<LoggedTurn[]>
  /** Pass a preview's `token` as `expect`, and it does what that preview showed or rejects with `preview-stale`. */
  revert(id: string, request: RevertRequest | RevertPathsRequest): Promise<RevertedSession>
  previewRevert(id: string, request: RevertRequest | RevertPathsRequest): Promise<RevertPreview>
  unrevert(id: string, options?: UnrevertOptions): Promise<RevertedSession>
  previewUnrevert(id: string, options?: UnrevertOptions): Promise<RevertPreview>
  /** Retries the compensation that `unfinishedUndo.call` names, or skips it, and goes on. */
  resumeUndo(id: string, options?: { skip?: boolean | string }): Promise<RevertedSession>
  /** Gives up on the session's `unfinishedUndo`, and says where each of its files stands. */
  abandonUndo(id: string): Promise<AbandonReport>
  /** What undos and redos have replaced or deleted, the latest first. */
  trash(id: string): Promise<TrashItem[]>
  /** Brings an item back, to its own path or to `to`. What it replaces goes to the trash. */
  restoreFromTrash(id: string, itemId: string, options?: { to?: string }): Promise<RestoreResult>
  purgeTrash(id: string): Promise<{ purged: number }>
  /** The background commands of the agent and of the app, the oldest first. */
  commands(id: string): Promise<CommandInfo[]>
  /** Gives `commands` now, whenever one starts or ends, and after each reconnection. */
  watchCommands(id: string, options?: { signal?: AbortSignal }): AsyncIterableIterator<CommandInfo[]>
  /** Rejects with `forbidden-command` unless the server's `allowCommands` allows it. */
  startCommand(id: string, command: string): Promise<CommandInfo>
  /** The output so far, and then live until the command ends. It reconnects as `events` does. `from` is not negative. */
  commandOutput(id: string, commandId: string, options?: CommandOutputOptions): AsyncIterableIterator<string>
  /** Resolves when the command's processes are gone. */
  stopCommand(id: string, commandId: string): Promise<CommandInfo>
  fork(id: string, options?: { messageId?: string; key?: string }): Promise<SessionDetail>
  /** Resolves once the summary is written, or has been stopped. */
  compact(id: string): Promise<{ status: RunStatus; usage: Usage }>
  pendingPermissions(id: string): Promise<PendingPermission[]>
  /** What a `write` or an `edit` that waits for approval would do now. It gives nothing for any other request. */
  pendingChange(id: string, requestId: string): Promise<PendingChange | undefined>
  replyPermission(id: string, requestId: string, answer: PermissionReply | PermissionAnswer): Promise<void>
  /** The calls of client tools that wait for their results. */
  pendingResults(id: string): Promise<PendingPermission[]>
  replyResult(id: string, requestId: string, result: ClientResult | string): Promise<void>
  /** Also closes the breaker. */
  setPermissionMode(id: string, mode: PermissionMode): Promise<void>
  /**
   * Catches up, then follows, and reconnects with no gap and nothing twice. Ends with `signal`, or by throwing a
   * refusal that would only be repeated, such as 401 or 404.
   */
  events(id: string, options?: EventsOptions): AsyncIterableIterator<StreamedEvent>
}

/**
 * The HTTP API, for browsers and Node.
 *
 * @example
 * const client = createClient({ baseUrl: 'http://127.0.0.1:4747', token })
 * const { id } = await client.createSession()
 * await client.prompt(id, { text: 'Fix the failing test' })
 * for await (const event of client.events(id)) messages = applyEvent(messages, event)
 */
export function createClient({ baseUrl, token, fetch = globalThis.fetch }: ClientOptions): Client {
  const api = `${String(baseUrl).replace(/\/*([?#].*)?$/, '')}/api`

  async function send(path: string, init: RequestInit & { headers: Record<string, string> }): Promise<Response> {
    if (token) checkToken(token)
    const headers = { ...init.headers, ...(token && { Authorization: `Bearer ${token}` }) }
    let response: Response
    try {
      // With a cache, Firefox makes a request wait for an open stream that has the same address, as in a second tab.
      const uncached = { ...init, headers, cache: 'no-store' as const }
      response = await fetch(api + path, uncached)
    } catch (error) {
      throw unreachable(error)
    }
    if (!response.ok) throw await refusal(response)
    return response
  }

  async function call<T>(method: string, path: string, body?: object): Promise<T> {
    const headers: Record<string, string> = body ? { 'Content-Type': 'application/json' } : {}
    const response = await send(path, { method, headers, body: body && JSON.stringify(body) })
    if (response.status === 204) return undefined as T
    return response.json().catch((error: unknown) => Promise.reject(unreachable(error))) as Promise<T>
  }

  function get<T>(path: string, query?: object): Promise<T> {
    return call('GET', withQuery(path, query))
  }

  const at = (id: string, ...rest: string[]): string => `/sessions/${[id, ...rest].map(encodeURIComponent).join('/')}`

  return {
    withSignal: (signal) =>
      createClient({
        baseUrl,
        token,
        fetch: (url, init) => fetch(url, { ...init, signal: AbortSignal.any([signal, init.signal ?? signal]) }),
      }),
    config: () => get('/config'),
    listSessions: (query) => get('/sessions', query),
    createSession: (options) => call('POST', '/sessions', options),
    getSession: (id) => get(at(id)),
    updateSession: (id, changes) => call('PATCH', at(id), changes),
    deleteSession: (id) => call('DELETE', at(id)),
    messages: async (id) => (await get<{ messages: Message[] }>(at(id, 'messages'))).messages,
    messagePage: (id, query) => get(at(id, 'messages'), query),
    diff: async (id, messageId, query) =>
      (await get<{ files: FileDiff[] }>(at(id, 'diff'), { messageId, ...query })).files,
    prompt: (id, request) => call('POST', at(id, 'prompt'), request),
    stop: (id, mode, options) => call('POST', at(id, 'stop'), { mode, ...options }),
    removeWaiting: (id, promptId) => call('DELETE', at(id, 'waiting', promptId)),
    log: async (id, query) => (await get<{ turns: LoggedTurn[] }>(at(id, 'log'), query)).turns,
    revert: (id, request) => call('POST', at(id, 'revert'), request),
    previewRevert: (id, request) => call('POST', at(id, 'revert'), { ...request, dryRun: true }),
    unrevert: (id, options) => call('POST', at(id, 'unrevert'), options),
    previewUnrevert: (id, options) => call('POST', at(id, 'unrevert'), { ...options, dryRun: true }),
    resumeUndo: (id, options = {}) => call('POST', at(id, 'resume-undo'), options),
    abandonUndo: (id) => call('POST', at(id, 'abandon-undo')),
    trash: async (id) => (await get<{ items: TrashItem[] }>(at(id, 'trash'))).items,
    restoreFromTrash: (id, itemId, options) => call('POST', at(id, 'trash', itemId, 'restore'), options),
    purgeTrash: (id) => call('DELETE', at(id, 'trash')),
    commands: async (id) => (await get<{ commands: CommandInfo[] }>(at(id, 'commands'))).commands,
    watchCommands: (id, options) =>
      readLists((headers, signal) => send(at(id, 'commands', 'events'), { headers, signal }), options?.signal),
    startCommand: (id, command) => call('POST', at(id, 'commands'), { command }),
    commandOutput(id, commandId, options = {}) {
      const path = withQuery(at(id, 'commands', commandId, 'output'), { from: options.from, follow: options.follow })
      return readOutput((headers, signal) => send(path, { headers, signal }), options)
    },
    stopCommand: (id, commandId) => call('POST', at(id, 'commands', commandId, 'stop')),
    fork: (id, options) => call('POST', at(id, 'fork'), options),
    compact: (id) => call('POST', at(id, 'compact')),
    pendingPermissions: async (id) => (await get<{ pending: PendingPermission[] }>(at(id, 'permissions'))).pending,
    pendingChange: async (id, requestId) =>
      (await get<{ change?: PendingChange }>(at(id, 'permissions', requestId, 'change'))).change,
    replyPermission: (id, requestId, answer) =>
      call('POST', at(id, 'permissions', requestId), typeof answer === 'object' ? answer : { reply: answer }),
    pendingResults: async (id) => (await get<{ pending: PendingPermission[] }>(at(id, 'results'))).pending,
    replyResult: (id, requestId, result) =>
      call('POST', at(id, 'results', requestId), typeof result === 'object' ? result : { content: result }),
    setPermissionMode: (id, mode) => call('PUT', at(id, 'permissions'), { mode }),
    events(id, options) {
      const path = withQuery(at(id, 'events'), { tail: options?.tail })
      return follow((headers, signal) => send(path, { headers, signal }), options)
    },
  }
}

function withQuery(path: string, query: object = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined)
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path
}
