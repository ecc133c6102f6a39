import { readSync, writeSync } from 'node:fs'
import { addressOf, lastError, libc, O_CLOEXEC } from './libc.ts'

const [RECEIVE, SEND, ID_VALID, SET_FLAGS] = [0xc0502100, 0xc0182101, 0x40082102, 0x40082104]
const [CONTINUE, SYNC_WAKE_UP, POLLIN] = [1, 1, 1]
/** Positions in `struct seccomp_notif`, counted in 32-bit words. An argument takes two. */
const [THREAD, NUMBER, ARCHITECTURE, ARGUMENTS] = [2, 4, 5, 8]
const PATH_MAX = 4096
/** Most paths fit in this many bytes, which are quicker to read. */
const SHORT_PATH = 256

/** Makes a descriptor with which another thread can end a listener's `wait`. */
export function createBell(): number {
  return libc.eventfd(0, O_CLOEXEC)
}

export function ring(bell: number): void {
  writeSync(bell, new BigUint64Array([1n]))
}

/** Receives the calls that the filter holds, one at a time. Its getters are about the call that is being held. */
export class Listener {
  readonly #fd: number
  readonly #bell: number
  readonly #watched: Int32Array
  readonly #request = new Int32Array(20)
  readonly #response = Int32Array.of(0, 0, 0, 0, 0, CONTINUE)
  readonly #memory = Buffer.alloc(PATH_MAX)
  readonly #near = new BigUint64Array([addressOf(this.#memory), BigInt(PATH_MAX)])
  readonly #far = new Uint32Array(4)

  constructor(fd: number, bell: number) {
    this.#fd = fd
    this.#bell = bell
    this.#watched = new Int32Array([fd, POLLIN, bell, POLLIN])
    // From Linux 6.6, this hands the processor straight from the caller to this thread and back.
    libc.ioctlValue(fd, SET_FLAGS, SYNC_WAKE_UP)
  }

  /** Waits for a call or the bell. A negative timeout never ends. */
  wait(timeoutMs: number): 'call' | 'bell' | 'nothing' {
    if (libc.poll(this.#watched, 2, timeoutMs) <= 0) return 'nothing'
    if (this.#isReadable(1)) {
      readSync(this.#bell, this.#memory, 0, 8, null)
      return 'bell'
    }
    return this.#isReadable(0) && libc.ioctl(this.#fd, RECEIVE, this.#request.fill(0)) === 0 ? 'call' : 'nothing'
  }

  /** Lets the call go on. */
  release(): void {
    this.#response[0] = this.#word(0)
    this.#response[1] = this.#word(1)
    // ENOENT means that the caller has died.
    if (libc.ioctl(this.#fd, SEND, this.#response) === 0 || lastError() === 'ENOENT') return
    throw new Error(`this kernel cannot let a held call go on (${lastError()})`)
  }

  /** Whether the caller is still waiting. If not, its id may be another process's by now. */
  get isHeld(): boolean {
    return libc.ioctl(this.#fd, ID_VALID, this.#request) === 0
  }

  get thread(): number {
    return this.#word(THREAD)
  }

  get number(): number {
    return this.#word(NUMBER)
  }

  get architecture(): number {
    return this.#word(ARCHITECTURE) >>> 0
  }

  integer(argument: number): number {
    return this.#word(ARGUMENTS + 2 * argument)
  }

  /** The C string that an argument points to. It is `undefined` if the pointer is bad, in which case the call will fail. */
  string(argument: number): string | undefined {
    for (const size of [SHORT_PATH, PATH_MAX]) {
      const length = this.#read(argument, size)
      let end = 0
      while (end < length && this.#memory[end] !== 0) end++
      if (end < length) return this.#memory.toString('utf8', 0, end)
    }
    return undefined
  }

  /** The integer that an argument points to, or 0 if the pointer is bad. */
  integerAt(argument: number): number {
    return this.#read(argument, 4) === 4 ? this.#memory.readInt32LE(0) : 0
  }

  #read(argument: number, size: number): number {
    this.#far[0] = this.integer(argument)
    this.#far[1] = this.#word(ARGUMENTS + 2 * argument + 1)
    this.#far[2] = size
    const length = libc.readMemory(this.thread, this.#near, 1, this.#far, 1, 0)
    if (length >= 0 || lastError() === 'EFAULT') return length
    throw new Error(`its memory cannot be read (${lastError()})`)
  }

  #word(index: number): number {
    return this.#request[index] ?? 0
  }

  #isReadable(index: number): boolean {
    return (((this.#watched[2 * index + 1] ?? 0) >> 16) & POLLIN) !== 0
  }
}
