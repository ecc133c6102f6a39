import { once } from 'node:events'
import { createRequire } from 'node:module'
import { type CallToolResult, Client, type Tool as Definition, ProtocolError } from '@modelcontextprotocol/client'
import type { ToolContext } from '../../executor/index.ts'
import { BelayError, messageOf } from '../../messages/index.ts'
import { GAVE_UP, MAX_TIMER_MS, Scope, untilStopped } from '../../scope/index.ts'
import type { McpServerConfig } from './config.ts'
import { HttpTransport } from './http.ts'
import { ProcessTransport } from './stdio.ts'

const { version } = createRequire(import.meta.url)('belay-agent/package.json')

const STARTUP_MS = 30_000
/** How long a remote server gets to acknowledge the end of its session. */
const TERMINATE_MS = 1_000
/** Scopes enforce the timeouts, so the SDK's own limit of a minute is lifted. */
const timeout = MAX_TIMER_MS

/** The connection to one server. */
export class Server {
  readonly name: string
  readonly config: McpServerConfig
  readonly #client: Client
  readonly #transport: ProcessTransport | HttpTransport
  #closing: Promise<void> | undefined
  #awaited = 0

  constructor(name: string, config: McpServerConfig, cwd: string) {
    this.name = name
    this.config = config
    // Asking for the newest protocol first can crash an older stdio server. Over HTTP it costs one request.
    const mode = 'url' in config ? 'auto' : 'legacy'
    this.#client = new Client({ name: 'belay', version }, { versionNegotiation: { mode } })
    this.#transport =
      'url' in config
        ? new HttpTransport(new URL(config.url), { requestInit: { headers: config.headers } })
        : new ProcessTransport(config, cwd)
  }

  /** Connects, and lists the tools. A server that fails at this is closed. */
  async open(signal: AbortSignal | undefined): Promise<Definition[]> {
    const { startupTimeoutMs = STARTUP_MS } = this.config
    const scope = new Scope({ signal })
    scope.stopAfter(startupTimeoutMs)
    try {
      const tools = await untilStopped(scope, this.#whileAwaited(this.#list()))
      if (tools !== GAVE_UP) return tools
      throw new Error(`it gave no answer in ${startupTimeoutMs} ms. If it is only slow, raise its startupTimeoutMs`)
    } catch (cause) {
      await this.close()
      throw new BelayError('mcp-unavailable', `is not available: ${this.#explain(cause)}`, { cause })
    } finally {
      await scope.close()
    }
  }

  async call(tool: Definition, args: unknown, { signal, update }: ToolContext): Promise<CallToolResult> {
    try {
      if (this.#closing) throw new Error('its connection has been closed')
      const params = { name: tool.name, arguments: args as Record<string, unknown> }
      const options = { signal, timeout, onprogress: update, toolDefinition: tool }
      return await this.#whileAwaited(this.#client.callTool(params, options))
    } catch (cause) {
      const what = cause instanceof ProtocolError ? cause.message : this.#explain(cause)
      throw new BelayError('mcp-call-failed', `The MCP server "${this.name}" failed: ${what}`, { cause })
    }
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

  async #list(): Promise<Definition[]> {
    await this.#client.connect(this.#transport, { timeout })
    // Without this check the SDK logs to standard output, which may be carrying a protocol.
    if (!this.#client.getServerCapabilities()?.tools) return []
    return (await this.#client.listTools(undefined, { timeout })).tools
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

  #explain(error: unknown): string {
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
