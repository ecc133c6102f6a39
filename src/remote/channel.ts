// One end of a link: JSON-RPC over two byte streams, one message a line. Both ends use it.

import type { Writable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import {
  AbstractMessageReader,
  AbstractMessageWriter,
  createMessageConnection,
  type DataCallback,
  Disposable,
  type Message,
  type MessageConnection,
} from 'vscode-jsonrpc/node'
import { BelayError, LINK_DOWN, messageOf } from '../messages/index.ts'

const MAX_MESSAGE_MB = 128
const MAX_MESSAGE_BYTES = MAX_MESSAGE_MB * 2 ** 20

/** Each end says that it is alive this many times in the time that the other will wait. */
const BEATS = 4
const ALIVE = 'alive'
const NEWLINE = 0x0a
const OPENING_BRACE = 0x7b
const SHOWN_BYTES = 120

/** Its error's message completes the sentence "The link was lost, as". */
export class Channel {
  readonly rpc: MessageConnection
  /** Resolves, with the reason, once nothing more can be sent or received. */
  readonly lost: Promise<BelayError>
  #reason: BelayError | undefined
  #announceLoss: (reason: BelayError) => void = () => {}
  #heartbeat: NodeJS.Timeout | undefined
  #silentBeats = 0

  constructor(input: AsyncIterable<Uint8Array>, output: Writable) {
    this.lost = new Promise((resolve) => (this.#announceLoss = resolve))
    const reader = new CallbackReader((deliver) => void this.#read(input, deliver))
    this.rpc = createMessageConnection(reader, new CallbackWriter((message) => this.#write(output, message)))
    this.rpc.onNotification(ALIVE, () => {})
    // What is still to be read may say why, so the reader gets a moment to end first.
    output.on('error', (error) => setTimeout(() => this.lose(linkDown(messageOf(error))), 100))
  }

  get reason(): BelayError | undefined {
    return this.#reason
  }

  /** Gives the link up once the other end has sent nothing for `silenceMs`, and keeps it from doing the same. */
  keepAlive(silenceMs: number): void {
    // Beats are counted, and not time, so that a pause of this process is not taken for the other's silence.
    this.#heartbeat = setInterval(() => {
      if (this.#silentBeats++ >= BEATS) this.lose(linkDown(`it was silent for ${silenceMs / 1000} s`))
      else this.notify(ALIVE, {})
    }, silenceMs / BEATS).unref()
    if (this.#reason) clearInterval(this.#heartbeat)
  }

  notify(method: string, params: object): void {
    if (!this.#reason) this.rpc.sendNotification(method, params).catch(() => {})
  }

  /** Rejects all requests that are open. */
  lose(reason: BelayError): void {
    if (this.#reason) return
    this.#reason = reason
    clearInterval(this.#heartbeat)
    this.rpc.dispose()
    this.#announceLoss(reason)
  }

  async #read(input: AsyncIterable<Uint8Array>, deliver: DataCallback): Promise<void> {
    try {
      for await (const line of linesOf(input, () => (this.#silentBeats = 0))) {
        if (this.#reason) return
        deliver(messageIn(line))
        // The library handles one message in each turn of the event loop, and would queue a flood without limit.
        await nextTurn()
      }
      this.lose(linkDown('it was closed'))
    } catch (error) {
      this.lose(error instanceof BelayError ? error : linkDown(messageOf(error)))
    }
  }

  #write(output: Writable, message: Message): void {
    if (this.#reason) return
    if (output.writableLength > 2 * MAX_MESSAGE_BYTES) this.lose(linkDown('the other end stopped reading'))
    else output.write(`${JSON.stringify(message)}\n`)
  }
}

export function linkDown(why: string): BelayError {
  return new BelayError(LINK_DOWN.unreachable, why)
}

export function nonsense(what: string): BelayError {
  return new BelayError(LINK_DOWN.protocol, `it sent ${what}`)
}

/** Refuses one value that would make the other end give the whole link up. */
export function assertFits(what: string, value: unknown): void {
  // A message has a few more fields around the value.
  if (Buffer.byteLength(JSON.stringify(value) ?? '') < MAX_MESSAGE_BYTES - 1_000) return
  throw new BelayError(
    'too-large',
    `${what} is over the ${MAX_MESSAGE_MB} MB that a link carries. Ask for less at once.`,
  )
}

/** Unlike the library's own reader, this bounds what it holds, and refuses a stray line as soon as it begins. */
async function* linesOf(input: AsyncIterable<Uint8Array>, onBytes: () => void): AsyncGenerator<Buffer> {
  let pieces: Buffer[] = []
  let length = 0
  for await (const chunk of input) {
    onBytes()
    for (let rest = Buffer.from(chunk); rest.length > 0; ) {
      if (length === 0 && rest[0] !== OPENING_BRACE) throw strayText(rest)
      const end = rest.indexOf(NEWLINE) + 1
      const piece = end > 0 ? rest.subarray(0, end) : rest
      rest = rest.subarray(piece.length)
      pieces.push(piece)
      length += piece.length
      if (length > MAX_MESSAGE_BYTES) throw nonsense(`a message of over ${MAX_MESSAGE_MB} MB`)
      if (end === 0) continue
      yield Buffer.concat(pieces)
      pieces = []
      length = 0
    }
  }
}

function messageIn(line: Buffer): Message {
  try {
    const message: Partial<Message> = JSON.parse(line.toString())
    if (message.jsonrpc === '2.0') return message as Message
  } catch {
    // It is reported below, like any other line that is no message.
  }
  throw strayText(line)
}

function strayText(bytes: Buffer): BelayError {
  return nonsense(`${JSON.stringify(bytes.subarray(0, SHOWN_BYTES).toString().trim())} in place of a message`)
}

class CallbackReader extends AbstractMessageReader {
  readonly #start: (deliver: DataCallback) => void

  constructor(start: (deliver: DataCallback) => void) {
    super()
    this.#start = start
  }

  listen(deliver: DataCallback): Disposable {
    this.#start(deliver)
    return Disposable.create(() => {})
  }
}

class CallbackWriter extends AbstractMessageWriter {
  readonly #send: (message: Message) => void

  constructor(send: (message: Message) => void) {
    super()
    this.#send = send
  }

  async write(message: Message): Promise<void> {
    this.#send(message)
  }

  end(): void {}
}
