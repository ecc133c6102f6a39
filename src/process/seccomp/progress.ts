// The kernel says when a call begins. It does not say when the call returns, or when a file is closed. These find out.

import { readFileSync } from 'node:fs'
import { parseStat } from '../identity.ts'
import { lastError, libc } from './libc.ts'

const [F_SETLEASE, F_RDLCK, F_UNLCK] = [1024, 0, 2]

/** A call that has been let go, and that the kernel may still be carrying out. */
export class ReleasedCall {
  readonly #thread: number
  readonly #number: number
  #userTicks: number | undefined

  constructor(thread: number, number: number) {
    this.#thread = thread
    this.#number = number
  }

  /** It is sure to have returned once its thread has ended, waits for something else, or has run its own code. */
  hasReturned(): boolean {
    const state = readOrEmpty(`/proc/${this.#thread}/syscall`)
    if (state && !state.startsWith('running')) return Number.parseInt(state, 10) !== this.#number
    const stat = readOrEmpty(`/proc/${this.#thread}/task/${this.#thread}/stat`)
    if (!stat) return true
    const { state: letter, field } = parseStat(stat)
    this.#userTicks ??= field(14)
    return letter === 'Z' || field(14) > this.#userTicks + 1
  }
}

/**
 * Whether any process has the file open for writing, or mapped. The kernel refuses a read lease in just that case.
 * Returns `undefined` where it gives no leases, as for another user's file. The process must handle SIGIO.
 */
export function isOpenForWriting(fd: number): boolean | undefined {
  if (libc.fcntl(fd, F_SETLEASE, F_RDLCK) < 0) return lastError() === 'EAGAIN' ? true : undefined
  libc.fcntl(fd, F_SETLEASE, F_UNLCK)
  return false
}

/** A file in /proc goes away with its process. */
export function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}
