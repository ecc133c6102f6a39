import { once } from 'node:events'
import { type CallToolResult, Client, type Tool as Definition, type Transport } from '@modelcontextprotocol/client'
import type { ToolContext } from '../../executor/index.ts'
import { BelayError, messageOf, VERSION } from '../../messages/index.ts'
import { GAVE_UP, MAX_TIMER_MS, Scope, untilStopped } from '../../scope/index.ts'
import type { McpServerConfig } from './config.ts'
import { HttpTransport } from './http.ts'
import { repaired, shortened } from './repair.ts'
import { ProcessTransport } from './stdio.ts'

const STARTUP_MS = 30_000
/** How long a remote server gets to acknowledge the end of its session. */
const TERMINATE_MS = 1_000
/** How long it gets to say whether it still knows that session. */
const PING_MS = 2_000
/** The protocol's answer to an unknown session is 404. Servers also use the others. */
const UNKNOWN_SESSION = [400, 401, 404, 410]
/** Scopes enforce the timeouts, so the SDK's own limit of a minute is lifted. */
const timeout = MAX_TIMER_MS

/** One process of a stdio server, or one session with an HTTP server. */
export class Connection {
  definitions: Definition[] = []
  readonly #config: McpServerConfig
  readonly #onLeftOut: (tool: string, why: string) => void
  readonly #client: Client
  readonly #transport: ProcessTransport | HttpTransport
  #toolsChanged = false
  #closing: Promise<void> | undefined
  #awaited = 0

  constructor(config: McpServerConfig, cwd: string, onLeftOut: (tool: string, why: string) => void) {
    this.#config = config
    this.#onLeftOut = onLeftOut
    const onChanged = (): void => {
      this.#toolsChanged = true
    }
    this.#client = new Client(
      { name: 'belay', version: VERSION },
      {
        // Asking for the newest protocol first can crash an older stdio server. Over HTTP it costs one request.
        versionNegotiation: { mode: 'url' in config ? 'auto' : 'legacy' },
        listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
      },
    )
    // The option above covers only servers that declare that they send this.
    this.#client.setNotificationHandler('notifications/tools/list_changed', onChanged)
    this.#transport =
      'url' in config
        ? new HttpTransport(new URL(config.url), { requestInit: { headers: config.headers } })
        : new ProcessTransport(config, cwd)
  }

  get instructions(): string {
    return shortened(this.#client.getInstructions()?.trim() ?? '')
  }

  /** Connects, and lists the tools. A server that fails at this is closed. */
  async open(signal: AbortSignal | undefined): Promise<void> {
    const { startupTimeoutMs = STARTUP_MS } = this.#config
    const scope = new Scope({ signal })
    scope.stopAfter(startupTimeoutMs)
    try {
      if ((await untilStopped(scope, this.#whileAwaited(this.#connect()))) !== GAVE_UP) return
      throw new Error(`it gave no answer in ${startupTimeoutMs} ms. If it is only slow, raise its startupTimeoutMs`)
    } catch (cause) {
      await this.close()
      throw new BelayError('mcp-unavailable', `is not available: ${this.explain(cause)}`, { cause })
    } finally {
      await scope.close()
    }
  }

  /** Whether the process or the session is gone. Asking before a call means that no call has to be sent again. */
  async hasEnded(signal: AbortSignal | undefined): Promise<boolean> {
    if (this.#closing) return true
    if (this.#transport instanceof ProcessTransport) return this.#transport.fault !== undefined
    if (this.#transport.sessionId === undefined) return false
    // Any other failure says nothing about the session, which may hold state that is worth keeping.
    return this.#client.ping({ signal, timeout: PING_MS }).then(
      () => false,
      (error: unknown) => UNKNOWN_SESSION.includes(Object(error).status),
    )
  }

  call(tool: Definition, args: unknown, { signal, update }: ToolContext): Promise<CallToolResult> {
    const params = { name: tool.name, arguments: args as Record<string, unknown> }
    const options = { signal, timeout, onprogress: update, toolDefinition: tool }
    return this.#whileAwaited(this.#client.callTool(params, options))
  }

  /** Lists the tools again if they may have changed. After a failure the old list stays, and the next refresh asks again. */
  async refresh(): Promise<void> {
    if (!this.#toolsChanged) return
    const signal = AbortSignal.timeout(STARTUP_MS)
    await this.#whileAwaited(this.#list(signal)).catch(() => {
      this.#toolsChanged = true
    })
  }

  close(): Promise<void> {
    this.#closing ??= this.#close()
    return this.#closing
  }

  async #whileAwaited<T>(answer: Promise<T>): Promise<T> {
    const count = (change: number): void => {
      this.#awaited += change
      if (this.#transport instanceof ProcessTransport) this.#transport.keepParentAlive(this.#awaited > 0)
    }
    count(1)
    return answer.finally(() => count(-1))
  }

  async #connect(): Promise<void> {
    const transport: Transport = this.#transport
    await this.#client.connect(transport, { timeout })
    const era = this.#client.getProtocolEra()
    const deliver = transport.onmessage
    transport.onmessage = (message, extra) => deliver?.(repaired(message, era, this.#onLeftOut), extra)
    // A broken stream may have lost the news of a change.
    if ('url' in this.#config) transport.onerror = () => (this.#toolsChanged = true)
    await this.#list()
  }

  async #list(signal?: AbortSignal): Promise<void> {
    this.#toolsChanged = false
    // Without this check the SDK logs to standard output, which may be carrying a protocol.
    if (!this.#client.getServerCapabilities()?.tools) return
    this.definitions = (await this.#client.listTools(undefined, { signal, timeout, cacheMode: 'bypass' })).tools
  }

  async #close(): Promise<void> {
    const transport = this.#transport
    if (transport instanceof HttpTransport) {
      // A server that cannot be reached will expire the session by itself.
      const terminated = transport.terminateSession().catch(() => {})
      await Promise.race([terminated, once(AbortSignal.timeout(TERMINATE_MS), 'abort')])
    }
    await transport.close()
  }

  /** Why a request failed, as a sentence, with what the server last logged. */
  explain(error: unknown): string {
    const { fault, stderr = '' } = this.#transport instanceof ProcessTransport ? this.#transport : {}
    const { cause, status } = Object(error)
    // Node's "fetch failed" has the reason in its cause.
    const detail = error instanceof BelayError ? undefined : status ? `HTTP ${status}` : cause && innermost(cause)
    const message = messageOf(error).slice(0, 500)
    const why = fault ?? `${message}${detail && !message.includes(detail) ? ` (${detail})` : ''}`
    const advice = status === 401 ? ' Give it a valid token in "headers": there is no OAuth sign-in.' : ''
    return `${why.replace(/\.?$/, '.')}${advice}${stderr.trim() && `\nIts last output:\n${stderr.trim()}`}`
  }
}

function innermost(error: unknown): string {
  const { cause, code, message } = Object(error)
  return cause ? innermost(cause) : message || code || messageOf(error)
}
