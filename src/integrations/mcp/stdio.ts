import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import type { Socket } from 'node:net'
import { resolve } from 'node:path'
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client'
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio'
import { parse } from 'dotenv'
import { messageOf } from '../../messages/index.ts'
import { type OwnedProcess, spawn } from '../../process/index.ts'
import { runIn, Scope } from '../../scope/index.ts'
import type { StdioConfig } from './config.ts'

/** How long a server gets to exit by itself once its input has ended. */
const EXIT_MS = 500
/** How long its last output may take to arrive once it is gone. */
const DRAIN_MS = 100
const STDERR_KEPT = 1_000

/** MCP over a contained process. The SDK's own transport would leave its descendants behind, and outlive a crash. */
export class ProcessTransport implements Transport {
  onclose: Transport['onclose']
  onerror: Transport['onerror']
  onmessage: Transport['onmessage']
  /** Why the process is gone, unless it was closed. */
  fault: string | undefined
  /** The end of what it has logged. */
  stderr = ''
  readonly #config: StdioConfig
  readonly #cwd: string
  readonly #envFile: string | undefined
  /** Has no parent, since the server outlives whichever call connected to it. */
  readonly #scope = new Scope()
  readonly #buffer = new ReadBuffer()
  #child: OwnedProcess | undefined
  #gone: Promise<void> | undefined
  #closing = false
  #lastCalled: 'ref' | 'unref' = 'ref'

  constructor(config: StdioConfig, cwd: string) {
    this.#config = config
    this.#cwd = resolve(cwd, config.cwd ?? '.')
    this.#envFile = config.envFile && resolve(cwd, config.envFile)
  }

  async start(): Promise<void> {
    const { command, args = [], env } = this.#config
    if (this.#closing) throw new Error('it was closed before it started')
    const fromFile = this.#envFile ? readEnvFile(this.#envFile) : {}
    const options = { cwd: this.#cwd, env: { ...getDefaultEnvironment(), ...fromFile, ...env }, windowsHide: true }
    const child = runIn(this.#scope, () => spawn(command, args, options))
    if (child.pid === undefined) await child.ended
    this.#child = child
    // A broken pipe means that the server is exiting. Its exit is reported instead, as that is more informative.
    child.stdin?.on('error', () => {})
    child.stdout?.on('data', (chunk: Buffer) => this.#read(chunk))
    // A server that has closed its output can never answer again.
    child.stdout?.on('end', () => this.#scope.stopAfter(EXIT_MS))
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_KEPT)
    })
    this.#gone = this.#watch(child)
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(serializeMessage(message))
  }

  async close(): Promise<void> {
    if (!this.#closing) {
      this.#closing = true
      this.keepParentAlive(true)
      this.#child?.stdin?.end()
      if (this.#child) this.#scope.stopAfter(EXIT_MS)
    }
    await this.#gone
  }

  /** An idle server must not keep a finished program running. The watchdog kills the server at exit. */
  keepParentAlive(keep: boolean): void {
    const method = keep || this.#closing ? 'ref' : 'unref'
    // Bun counts these calls, so each must be a change.
    if (!this.#child || method === this.#lastCalled) return
    this.#lastCalled = method
    const pipes = (this.#child.stdio as unknown as Socket[]).filter((pipe) => !pipe.destroyed)
    // In Bun, the input has neither method, and does not keep the process alive.
    for (const handle of [this.#child, ...pipes]) handle[method]?.()
  }

  #read(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk)
    } catch (error) {
      this.fault ??= `it sent too large a message (${messageOf(error)})`
      void this.close()
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage()
        if (!message) return
        this.onmessage?.(message)
      } catch (error) {
        // A stray line, such as a JSON log entry.
        this.onerror?.(error as Error)
      }
    }
  }

  async #watch(child: OwnedProcess): Promise<void> {
    const drained = once(child, 'close').catch(() => {})
    const how = await child.ended.then(({ exitCode, signal }) => signal ?? `code ${exitCode}`, messageOf)
    if (!this.#closing) this.fault = `it exited with ${how}`
    await Promise.race([drained, once(AbortSignal.timeout(DRAIN_MS), 'abort')])
    for (const pipe of child.stdio) pipe?.destroy()
    await this.#scope.close()
    this.onclose?.()
  }
}

/** Node 20's own `parseEnv` loses the variable that follows a line without `=`. */
function readEnvFile(path: string): Record<string, string> {
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)))
  } catch (error) {
    throw new Error(`its envFile ${path} cannot be read: ${messageOf(error)}`)
  }
}
