import { closeSync } from 'node:fs'
import { Socket } from 'node:net'
import { Readable } from 'node:stream'
import type { ReadableStream } from 'node:stream/web'

declare const Bun: { file(fd: number): { stream(): ReadableStream } }

/** Reads a pipe that was opened with `O_NONBLOCK`, and closes it at the end. */
export function pipeReader(fd: number): Readable {
  if (!process.versions.bun) return new Socket({ fd, readable: true, writable: false })
  // Bun's sockets cannot read a pipe.
  return Readable.fromWeb(Bun.file(fd).stream()).once('close', () => closeSync(fd))
}
