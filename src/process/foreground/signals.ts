import { spawn } from 'node:child_process'
import { marked } from '../marker.ts'
import { PARENT_MARKER } from '../watchdog.ts'
import { hasLeftGroup, sendSignal } from './job.ts'

const RELAYED = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'] as const

/**
 * Keeps signals from ending this process, and has each reach a process in its group exactly once. Ctrl+C goes to the
 * whole group and `kill PID` does not, and many programs quit on a second SIGINT.
 */
export class SignalRelay {
  #witness = new Witness()
  #target: number | undefined
  #missed: NodeJS.Signals[] = []
  #closed = false
  readonly #listener = (signal: NodeJS.Signals): void => void this.#relay(signal)

  constructor() {
    for (const signal of RELAYED) process.on(signal, this.#listener)
  }

  /** Names the process, which then gets the signals that came while it was starting. `undefined` once it has ended. */
  aimAt(pid: number | undefined): void {
    this.#target = pid
    for (const signal of this.#missed.splice(0)) if (pid) sendSignal(pid, signal)
  }

  close(): void {
    for (const signal of RELAYED) process.off(signal, this.#listener)
    this.#closed = true
    this.#target = undefined
    this.#witness.close()
  }

  async #relay(signal: NodeJS.Signals): Promise<void> {
    const [witness, target] = [this.#witness, this.#target]
    if (!target) this.#missed.push(signal)
    const end = await witness.end()
    // Signals that came together must all ask the same witness.
    if (end) setImmediate(() => this.#replace(witness))
    // In doubt it is passed on, since a signal that comes twice is better than one that is lost.
    if (target && target === this.#target && (end !== signal || hasLeftGroup(target))) sendSignal(target, signal)
  }

  #replace(witness: Witness): void {
    if (witness === this.#witness && !this.#closed) this.#witness = new Witness()
  }
}

/** Node does not say who sent a signal, or to whom. This is a `cat` in the same group, which dies of one sent to all. */
class Witness {
  readonly #child = spawn('/bin/sh', ['-c', 'ulimit -c 0; exec cat'], {
    cwd: '/',
    env: marked({ PATH: `/usr/bin:/bin:${process.env.PATH}` }, [PARENT_MARKER]),
    stdio: ['pipe', 'pipe', 'ignore'],
  })
  readonly #askers: ((end: undefined) => void)[] = []
  readonly #ended: Promise<NodeJS.Signals | 'failed'>

  constructor() {
    this.#ended = new Promise((resolve) => {
      this.#child.on('error', () => resolve('failed')).on('exit', (_, signal) => resolve(signal ?? 'failed'))
    })
    this.#child.stdin?.on('error', () => {})
    this.#child.stdout?.on('data', ({ length }: Buffer) => {
      for (const answer of this.#askers.splice(0, length)) answer(undefined)
    })
  }

  /** What has ended it, or `undefined` if it still answers. */
  end(): Promise<NodeJS.Signals | 'failed' | undefined> {
    // Ctrl+Z may have suspended it.
    this.#child.kill('SIGCONT')
    this.#child.stdin?.write('?')
    return Promise.race([this.#ended, new Promise<undefined>((resolve) => this.#askers.push(resolve))])
  }

  close(): void {
    this.#child.kill('SIGKILL')
  }
}
