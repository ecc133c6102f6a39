import { type Tool as Definition, ProtocolError } from '@modelcontextprotocol/client'
import { type ToolContext, type ToolResult, withNote } from '../../executor/index.ts'
import { BelayError, messageOf } from '../../messages/index.ts'
import { atMost, detached, GAVE_UP, Scope, untilStopped } from '../../scope/index.ts'
import type { McpServerConfig } from './config.ts'
import { Connection } from './connection.ts'
import { resultOf } from './result.ts'

/** After this many restarts without an answered call, there is at most one in each `REST_MS`. */
const QUICK_RESTARTS = 3
const REST_MS = 30_000
/** How long a new list of tools may hold up a turn. */
const REFRESH_MS = 2_000

/** One configured server. When its connection has ended, the next call makes a new one. No call is sent twice. */
export class Server {
  readonly name: string
  readonly config: McpServerConfig
  readonly #cwd: string
  readonly #closed = new AbortController()
  readonly #warnings = new Set<string>()
  #connection: Connection
  #restarting: Promise<void> | undefined
  #refreshing: Promise<unknown> | undefined
  /** Since the last call that was answered. */
  #restarts = 0
  #restartedAt = 0
  #lastFailure = ''

  constructor(name: string, config: McpServerConfig, cwd: string) {
    this.name = name
    this.config = config
    this.#cwd = cwd
    this.#connection = this.#newConnection()
  }

  /** Of a name that is listed twice, the last, since both would call the same tool. */
  get definitions(): Definition[] {
    return [...new Map(this.#connection.definitions.map((tool) => [tool.name, tool])).values()]
  }

  get instructions(): string {
    return this.#connection.instructions
  }

  open(signal: AbortSignal | undefined): Promise<void> {
    return this.#connection.open(signal)
  }

  async call(tool: Definition, args: unknown, ctx: ToolContext): Promise<ToolResult> {
    const before = this.#connection
    this.#assertOpen()
    if (await before.hasEnded(ctx.signal)) await this.#replace(before, ctx.signal)
    this.#assertOpen()
    const connection = this.#connection
    const answer = await connection.call(tool, args, ctx).catch((cause: unknown) => {
      const why = cause instanceof ProtocolError ? cause.message : connection.explain(cause)
      throw this.#failed(`failed: ${why}`, cause)
    })
    this.#restarts = 0
    const result = resultOf(answer)
    if (connection === before) return result
    const note = `[The MCP server "${this.name}" was reconnected for this call, and may have lost its earlier state.]`
    return { ...result, content: withNote(result.content, note) }
  }

  /** A list that comes too late is taken up by the next refresh. */
  async refresh(): Promise<void> {
    const done = (): void => {
      this.#refreshing = undefined
    }
    this.#refreshing ??= atMost(REFRESH_MS, detached(() => this.#connection.refresh()).finally(done))
    await this.#refreshing
  }

  async close(): Promise<void> {
    this.#closed.abort()
    await this.#restarting?.catch(() => {})
    await this.#connection.close()
  }

  /** Calls share one restart. It belongs to none of them, so a stop ends only that call's wait for it. */
  async #replace(ended: Connection, signal: AbortSignal): Promise<void> {
    if (this.#connection !== ended) return
    this.#restarting ??= detached(() => this.#restart()).finally(() => {
      this.#restarting = undefined
    })
    const scope = new Scope({ signal })
    const restarted = await untilStopped(scope, this.#restarting).finally(() => scope.close())
    if (restarted === GAVE_UP) throw signal.reason
  }

  async #restart(): Promise<void> {
    const restMs = this.#restartedAt + REST_MS - performance.now()
    if (this.#restarts >= QUICK_RESTARTS && restMs > 0) {
      const rest = `It is not started again for ${Math.ceil(restMs / 1_000)} s.`
      throw this.#failed(`keeps failing, so this call was not sent. ${rest}${this.#lastFailure}`)
    }
    this.#restarts++
    this.#lastFailure = ''
    // The old processes may hold a port or a lock that the new ones need.
    await this.#connection.close()
    this.#assertOpen()
    const next = this.#newConnection()
    try {
      await next.open(this.#closed.signal)
      this.#connection = next
    } catch (cause) {
      this.#assertOpen()
      this.#lastFailure = ` It ${messageOf(cause)}`
      throw this.#failed(`could not be reconnected, so this call was not sent.${this.#lastFailure}`, cause)
    } finally {
      this.#restartedAt = performance.now()
    }
  }

  #newConnection(): Connection {
    return new Connection(this.config, this.#cwd, (tool, why) => {
      const warning = `The tool ${JSON.stringify(tool)} of the MCP server "${this.name}" is left out, as ${why}.`
      if (!this.#warnings.has(warning)) process.emitWarning(warning, 'BelayWarning')
      this.#warnings.add(warning)
    })
  }

  #assertOpen(): void {
    if (this.#closed.signal.aborted) throw this.#failed('failed: its connection has been closed.')
  }

  #failed(what: string, cause?: unknown): BelayError {
    return new BelayError('mcp-call-failed', `The MCP server "${this.name}" ${what}`, { cause })
  }
}
