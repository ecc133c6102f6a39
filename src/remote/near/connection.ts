import { CancellationTokenSource, ResponseError } from 'vscode-jsonrpc/node'
import { z } from 'zod'
import { BelayError, LINK_DOWN, NothingChangedError, VERSION } from '../../messages/index.ts'
import { atMost, GAVE_UP, MAX_TIMER_MS } from '../../scope/index.ts'
import { assertFits, Channel, linkDown, nonsense } from '../channel.ts'
import { FAILED, type Hello, type Method, type Params, PROTOCOL, type Welcome } from '../protocol.ts'
import { commandNews, failure, version, welcome } from './replies.ts'
import type { Transport } from './transport.ts'

/** Hears of a command until it ends. */
export interface CommandListener {
  started(): void
  output(text: string): unknown
}

const ADVICE: Record<string, string> = {
  [LINK_DOWN.protocol]:
    'Its command must run belay workspace with no terminal, and print nothing else, not even from a shell start-up file.',
}

/** One connection to a far side, from its greeting until it is lost. Nothing that it passes on is unchecked. */
export class Connection {
  /** The commands that are running, by the `id` of their requests. */
  readonly commands = new Map<number, CommandListener>()
  /** Resolves, with the reason in full, when the connection has been lost and its transport has been ended. */
  readonly lost: Promise<BelayError>
  /** Whether this side has ended it on purpose. */
  wasClosed = false
  readonly #channel: Channel
  readonly #transport: Transport
  /** Keeps this process alive while an answer is awaited, whatever the transport is. */
  readonly #holder = setInterval(() => {}, MAX_TIMER_MS)
  #awaited = 0
  #welcome: Welcome | undefined

  constructor(transport: Transport) {
    const channel = new Channel(transport.input, transport.output)
    this.#channel = channel
    this.#transport = transport
    this.lost = channel.lost.then(async (reason) => {
      const said = await transport.end()
      clearInterval(this.#holder)
      transport.hold(false)
      const what = this.#welcome ? 'The link to the workspace was lost' : 'The workspace cannot be reached'
      const message = [`${what}, as ${reason.message}.`, said, ADVICE[reason.code]].filter(Boolean).join(' ')
      return new BelayError(reason.code, message)
    })
    const listenerOf = (params: unknown): [CommandListener | undefined, string] => {
      const { id, text = '' } = this.#checked('news of a command', commandNews, params)
      return [this.commands.get(id), text]
    }
    const refuse = (method: string): void =>
      channel.lose(nonsense(`the request ${JSON.stringify(method.slice(0, 40))}`))
    channel.rpc.onNotification('started', (params: unknown) => listenerOf(params)[0]?.started())
    channel.rpc.onRequest('output', async (params: unknown) => {
      const [listener, text] = listenerOf(params)
      await listener?.output(text)
    })
    channel.rpc.onRequest(refuse)
    channel.rpc.onNotification(refuse)
    channel.rpc.listen()
  }

  get isAlive(): boolean {
    return this.#channel.reason === undefined
  }

  /** What the far side has said of itself. */
  get welcome(): Welcome {
    return this.#welcome as Welcome
  }

  /** Checks that the far side is a Belay of the same protocol. If it is not, the connection ends. */
  async greet(hello: Hello, timeoutMs: number): Promise<void> {
    const reply = await atMost(timeoutMs, this.request('hello', hello, version)).catch((error: BelayError) =>
      this.#giveUp(linkDown(`it refused: ${error.message.replace(/\.$/, '')}`)),
    )
    if (reply === GAVE_UP) return this.#giveUp(linkDown(`it did not answer in ${timeoutMs / 1000} s`))
    if (reply.protocol !== PROTOCOL) {
      const [far, near] = [`Belay ${reply.version} (protocol ${reply.protocol})`, `${VERSION} (protocol ${PROTOCOL})`]
      const message = `it runs ${far}, and this is ${near}. Install the same version on both sides`
      return this.#giveUp(new BelayError(LINK_DOWN.version, message))
    }
    this.#welcome = await this.#checkedReply('hello', welcome, reply)
    this.#channel.keepAlive(hello.silenceMs)
  }

  /**
   * Sends a request at once, and only once. When `signal` fires, the far side is asked to cancel it, and still answers.
   * An answer that `isOptional` does not keep this process alive.
   */
  async request<Name extends Method, Value>(
    method: Name,
    params: Params<Name>,
    schema: z.ZodType<Value>,
    { signal, isOptional = false }: { signal?: AbortSignal | undefined; isOptional?: boolean } = {},
  ): Promise<Value> {
    assertFits('The request', params)
    if (!this.isAlive) throw await this.lost
    const source = new CancellationTokenSource()
    const cancel = (): void => source.cancel()
    signal?.addEventListener('abort', cancel)
    if (!isOptional) this.#await(1)
    try {
      const reply = await this.#channel.rpc.sendRequest(method, params, source.token)
      return await this.#checkedReply(method, schema, reply)
    } catch (error) {
      throw await this.#errorFor(method, error)
    } finally {
      signal?.removeEventListener('abort', cancel)
      if (!isOptional) this.#await(-1)
    }
  }

  /** Keeps this process alive while an optional answer is waited for after all. */
  async holding<Value>(waiting: Promise<Value>): Promise<Value> {
    this.#await(1)
    return waiting.finally(() => this.#await(-1))
  }

  /** Has the far side end its commands, and waits up to `patienceMs` for that. */
  async close(patienceMs: number): Promise<void> {
    this.wasClosed = true
    await atMost(patienceMs, this.request('goodbye', {}, z.null())).catch(() => {})
    this.#channel.lose(linkDown('it was closed from this side'))
    await this.lost
  }

  async #checkedReply<Value>(method: string, schema: z.ZodType<Value>, reply: unknown): Promise<Value> {
    try {
      return this.#checked(`an answer to ${method}`, schema, reply)
    } catch {
      throw await this.lost
    }
  }

  #checked<Value>(what: string, schema: z.ZodType<Value>, value: unknown): Value {
    const { success, data, error } = schema.safeParse(value)
    if (success) return data
    const where = error.issues[0]?.path.join('.').slice(0, 80)
    this.#channel.lose(nonsense(`${what} that has the wrong shape${where ? ` at ${JSON.stringify(where)}` : ''}`))
    throw error
  }

  async #errorFor(method: string, error: unknown): Promise<unknown> {
    if (!this.isAlive) return this.lost
    const isFailure = error instanceof ResponseError && error.code === FAILED
    const { code, message, why } = await this.#checkedReply(method, failure, isFailure ? error.data : undefined)
    return why === undefined ? new BelayError(code, message) : new NothingChangedError(code, message, why)
  }

  async #giveUp(reason: BelayError): Promise<never> {
    this.#channel.lose(reason)
    throw await this.lost
  }

  #await(change: number): void {
    this.#awaited += change
    if (!this.isAlive) return
    this.#transport.hold(this.#awaited > 0)
    this.#holder[this.#awaited > 0 ? 'ref' : 'unref']()
  }
}
