import { spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Socket } from 'node:net'
import { Writable } from 'node:stream'
import { messageOf } from '../../messages/index.ts'
import { atMost } from '../../scope/index.ts'

/** Two byte streams that lead to a `belay workspace`. As in `node:readline`, `input` is read and `output` is written. */
export interface WorkspaceStreams {
  /** The far side's standard output. */
  input: NodeJS.ReadableStream | ReadableStream<Uint8Array>
  /** The far side's standard input. It is ended when the link is given up. */
  output: NodeJS.WritableStream | WritableStream<Uint8Array>
}

/** What carries one connection. */
export interface Transport {
  input: AsyncIterable<Uint8Array>
  output: Writable
  /** Whether it keeps this process alive. */
  hold(isHeld: boolean): void
  /** Ends it, and resolves with what it has said about its end, as a sentence or as nothing. */
  end(): Promise<string>
}

const KEPT_ERROR_LENGTH = 1_000
/** How long a program whose output has closed gets to exit and say why. */
const EXIT_MS = 250
/** A far side that is the program itself uses this time to end its commands and keep their patches. */
const KILL_AFTER_MS = 90_000

export function overCommand([program = '', ...args]: readonly string[]): Transport {
  // It is not Belay's `spawn`: the link belongs to no call, and must outlive a crash for long enough to close cleanly.
  // Its own process group keeps Ctrl+C, which is meant for a turn, from cutting it.
  const child = spawn(program, args, { detached: process.platform !== 'win32' })
  let said = ''
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    said = (said + text).slice(-KEPT_ERROR_LENGTH)
  })
  const exited = once(child, 'close').then(
    ([code, signal]) => `${program} ${signal ? `was killed by ${signal}` : `exited with code ${code}`}`,
    (error: unknown) => `${program} could not be started (${messageOf(error)})`,
  )
  const handles = [child, ...([child.stdin, child.stdout, child.stderr] as unknown[] as Partial<Socket>[])]
  return {
    input: child.stdout,
    output: child.stdin,
    hold(isHeld) {
      // In Bun, the pipes are no sockets.
      for (const handle of handles) handle[isHeld ? 'ref' : 'unref']?.()
    },
    async end() {
      child.stdin.destroy()
      const exit = await atMost(EXIT_MS, exited)
      if (typeof exit !== 'string') {
        child.kill('SIGTERM')
        const timer = setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS).unref()
        void exited.then(() => clearTimeout(timer))
      }
      const words = said.trim() && JSON.stringify(said.trim())
      if (typeof exit === 'string') return words ? `${exit}, and said ${words}.` : `${exit}.`
      return words && `${program} said ${words}.`
    },
  }
}

export function overStreams(streams: WorkspaceStreams): Transport {
  // Whoever names the streams from the far side's point of view has them the other way round.
  const isSwapped = !('getReader' in streams.input || streams.input.readable)
  const { input, output } = (isSwapped ? { input: streams.output, output: streams.input } : streams) as WorkspaceStreams
  const writable = 'getWriter' in output ? Writable.fromWeb(output) : (output as Writable)
  return {
    input: input as AsyncIterable<Uint8Array>,
    output: writable,
    hold() {},
    async end() {
      writable.end()
      return ''
    },
  }
}
