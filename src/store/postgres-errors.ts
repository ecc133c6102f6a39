import { setTimeout as sleep } from 'node:timers/promises'
import { BelayError, messageOf } from '../messages/index.ts'

const FIRST_PAUSE_MS = 20
const LONGEST_PAUSE_MS = 500

/** Lost connections, a server that is stopping, starting, full or a standby, deadlocks, and an idle transaction. */
const PASSING_STATES = /^(08|57P0[1235]|53300|25006|40001|40P01|25P03)/

/** The call had no effect, and may work if it is made again. */
export class Interrupted extends BelayError {}

/** How errors call the database: never by its URL, which holds the password. */
export function nameOf(connectionString: unknown): string {
  // A URL may name a user and leave the host to `?host=`, which `URL` would refuse.
  const text = typeof connectionString === 'string' ? connectionString.replace('@/', '@localhost/') : ''
  const url = /^postgres(ql)?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : undefined
  // An @ further on means that part of the password has been taken for something else.
  const isSplit = url && (`${url.pathname}${url.hash}`.includes('@') || (!url.username && /^[^=]*@/.test(url.search)))
  if (url && !isSplit) return `Postgres at ${url.searchParams.get('host') ?? url.host}${url.pathname}`
  const form = 'postgres://user:password@host:5432/database'
  throw new BelayError(
    'invalid-option',
    `A database URL looks like ${form}, with any / ? or # in the password escaped.`,
  )
}

export function checkAtLeast(what: string, value: unknown, least: number): void {
  if (typeof value === 'number' && value >= least) return
  throw new BelayError('invalid-option', `${what} must be a number, at least ${least}, not ${String(value)}.`)
}

/** `error` is from `pg`: the server's if it has a severity, and otherwise the connection's. */
export function explain(error: unknown, name: string): BelayError {
  const { severity, code = '' } = error as { severity?: string; code?: string }
  const why = messageOf(error instanceof AggregateError ? error.errors[0] : error)
  if (severity && !PASSING_STATES.test(code)) {
    return new BelayError('store-failed', `${name} refused: ${why}. Check the URL and the server's log.`, {
      cause: error,
    })
  }
  const message = `${name} cannot be reached (${why}). Check that it is running, and the URL.`
  return new Interrupted('store-failed', message, { cause: error })
}

/** The same error, which `retrying` then lets through. */
export function final(error: unknown): unknown {
  return error instanceof Interrupted ? new BelayError(error.code, error.message, { cause: error.cause }) : error
}

/** Repeats `work` while it is interrupted, for up to `ms` from its first failure. */
export async function retrying<T>(ms: number, work: () => Promise<T>): Promise<T> {
  let deadline: number | undefined
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return await work()
    } catch (error) {
      deadline ??= performance.now() + ms
      if (!(error instanceof Interrupted) || performance.now() >= deadline) throw final(error)
    }
    await sleep(pause * (0.5 + Math.random()))
  }
}
