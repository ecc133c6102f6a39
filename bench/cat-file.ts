// Three ways to read objects from `git cat-file` in synchronous code, for the benchmark in pack-reader.ts.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process'
import { closeSync, openSync, readFileSync, readSync, writeSync } from 'node:fs'
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads'

/** The CPU time so far of a running process, in milliseconds. */
function cpuMsOf(pid: number | undefined): number {
  return pid ? Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8'), 10) / 1e6 : 0
}

/** Parses the line that git puts before an object. `size` is `NaN` if the object is missing. */
function headerAt(output: Buffer, at: number): { start: number; size: number } {
  const end = output.indexOf(10, at)
  return { start: end + 1, size: Number(output.toString('latin1', at, end).split(' ')[2]) }
}

/** Reads all of `hashes` with one run of git. */
export function prefetch(repository: string, hashes: ReadonlySet<string>): Map<string, Buffer> {
  const contents = new Map<string, Buffer>()
  if (hashes.size === 0) return contents
  const options = { input: `${[...hashes].join('\n')}\n`, maxBuffer: 2 ** 29 }
  const output = execFileSync('git', ['--git-dir', repository, 'cat-file', '--batch', '--buffer'], options)
  let at = 0
  for (const hash of hashes) {
    const { start, size } = headerAt(output, at)
    contents.set(hash, output.subarray(start, start + size))
    at = start + size + 1
  }
  return contents
}

/** A git process behind named pipes, which allow blocking reads. They need `mkfifo`, which Windows lacks. */
export class FifoCatFile {
  readonly #child: ChildProcess
  readonly #requests: number
  readonly #replies: number
  readonly #reply = Buffer.allocUnsafe(2 ** 20)

  constructor(repository: string) {
    const [input, output] = [`${repository}.in`, `${repository}.out`]
    execFileSync('mkfifo', [input, output])
    const gitEnds = [openSync(input, 'r+'), openSync(output, 'r+')]
    this.#requests = openSync(input, 'w')
    this.#replies = openSync(output, 'r')
    this.#child = spawn('git', ['--git-dir', repository, 'cat-file', '--batch-command'], { stdio: [...gitEnds, 2] })
    for (const file of gitEnds) closeSync(file)
  }

  get cpuMs(): number {
    return cpuMsOf(this.#child.pid)
  }

  has(hash: Buffer): boolean {
    writeSync(this.#requests, `info ${hash.toString('hex')}\n`)
    readSync(this.#replies, this.#reply)
    return !Number.isNaN(headerAt(this.#reply, 0).size)
  }

  read(hash: Buffer): Buffer {
    const reply = this.#reply
    writeSync(this.#requests, `contents ${hash.toString('hex')}\n`)
    let length = readSync(this.#replies, reply)
    const { start, size } = headerAt(reply, 0)
    while (length <= start + size) length += readSync(this.#replies, reply, length, reply.length - length, null)
    return Buffer.from(reply.subarray(start, start + size))
  }

  async close(): Promise<void> {
    await new Promise((resolve) => this.#child.once('exit', resolve).kill())
    closeSync(this.#requests)
    closeSync(this.#replies)
  }
}

const RELAY = `
  const { port, ready, repository } = require('node:worker_threads').workerData
  const git = require('node:child_process').spawn('git', ['--git-dir', repository, 'cat-file', '--batch'])
  let output = Buffer.alloc(0)
  port.on('message', (hash) => (hash ? git.stdin.write(hash + '\\n') : (git.stdin.end(), port.close())))
  git.stdout.on('data', (chunk) => {
    output = Buffer.concat([output, chunk])
    const start = output.indexOf(10) + 1
    if (output.length <= start + Number(output.toString('latin1', 0, start).split(' ')[2])) return
    const data = new Uint8Array(output.subarray(start, -1))
    output = Buffer.alloc(0)
    port.postMessage({ data, pid: git.pid }, [data.buffer])
    Atomics.store(ready, 0, 1)
    Atomics.notify(ready, 0)
  })`

/** A git process behind a helper thread, which does the asynchronous reads while the caller waits. It is portable. */
export class ThreadCatFile {
  readonly #channel = new MessageChannel()
  readonly #ready = new Int32Array(new SharedArrayBuffer(4))
  readonly #worker: Worker
  #pid: number | undefined

  constructor(repository: string) {
    const port = this.#channel.port2
    const workerData = { port, ready: this.#ready, repository }
    this.#worker = new Worker(RELAY, { eval: true, workerData, transferList: [port], execArgv: [] })
  }

  get cpuMs(): number {
    return cpuMsOf(this.#pid)
  }

  read(hash: Buffer): Buffer {
    Atomics.store(this.#ready, 0, 0)
    this.#channel.port1.postMessage(hash.toString('hex'))
    // The notification for the previous reply can arrive late, so the flag is checked again.
    while (Atomics.load(this.#ready, 0) === 0) Atomics.wait(this.#ready, 0, 0)
    const { data, pid }: { data: Uint8Array; pid: number } = receiveMessageOnPort(this.#channel.port1)?.message ?? {}
    this.#pid = pid
    return Buffer.from(data.buffer)
  }

  async close(): Promise<void> {
    this.#channel.port1.postMessage('')
    await new Promise((resolve) => this.#worker.once('exit', resolve))
  }
}
