import { BelayError, type RunStatus } from '../messages/index.ts'

export const EXIT = { done: 0, failed: 1, usage: 2, SIGHUP: 129, SIGINT: 130, SIGPIPE: 141, SIGTERM: 143 } as const

/** The command line itself is wrong. */
export class UsageError extends BelayError {
  override name = 'UsageError'

  constructor(message: string) {
    super('usage', message)
  }
}

export function exitCodeOf(status: RunStatus): number {
  return status === 'completed' || status === 'terminated' ? EXIT.done : EXIT.failed
}

/**
 * Resolves with the exit code at the first signal. Later signals are ignored, because npm and the terminal each send
 * one, and closing has its own time limit.
 */
export function firstSignal(): Promise<number> {
  return new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => resolve(EXIT[signal]))
  })
}

const closers: (() => Promise<void>)[] = []

/** Registers a cleanup that runs when the command exits. */
export function beforeExit(close: () => Promise<void>): void {
  closers.push(close)
}

/** Ends the process once its output is written. An abandoned tool would otherwise keep it alive. */
export async function exit(code: number): Promise<never> {
  await Promise.allSettled(closers.map((close) => close()))
  const flushed = (stream: NodeJS.WriteStream) => new Promise((resolve) => stream.write('', resolve))
  await Promise.all([process.stdout, process.stderr].map((stream) => flushed(stream.on('error', () => {}))))
  process.exit(code)
}
