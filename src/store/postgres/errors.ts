import { setTimeout as sleep } from 'node:timers/promises'
import { BelayError, messageOf } from '../../messages/index.ts'

const FIRST_PAUSE_MS = 20
const LONGEST_PAUSE_MS = 500

/**
 * The SQL states worth a retry: lost connections, a server that is stopping, starting, full or a standby, deadlocks,
 * and an idle transaction.
 */
const TRANSIENT_STATES = /^(08|57P0[1235]|53300|25006|40001|40P01|25P03)/

/** Faults of the set-up, which waiting does not cure. `pg` gives some of them no code, so each is known by its text. */
const SET_UP_FAULTS: [text: RegExp, advice: string][] = [
  [/^ENOENT|^EACCES|^EISDIR/, 'Check the files that the URL names as sslrootcert, sslcert and sslkey.'],
  [/altnames/, 'In the URL, call the host by a name that its certificate has.'],
  [/self.signed|unable to (get|verify)/, 'To trust its issuer, put sslmode=verify-full&sslrootcert=FILE in the URL.'],
  [/certificate has expired/, "Renew the server's certificate."],
  [/does not support SSL/, 'Turn TLS on in the server, or take sslmode out of the URL.'],
  [/no encryption$/, 'If it takes only TLS, put sslmode=verify-full in the URL.'],
  [/client password must be/, 'It wants a password. Put one in the URL, or in PGPASSWORD.'],
  [/^no schema has been selected/, 'Create the schema that search_path names, and let this user use it.'],
]

/** The call had no effect, and may work if it is made again. */
export class Interrupted extends BelayError {}

/** `error` is from `pg`: the server's if it has a severity, and otherwise the connection's. */
export function explain(error: unknown, name: string): BelayError {
  const { severity, code = '' } = error as { severity?: string; code?: string }
  const why = messageOf(error instanceof AggregateError ? error.errors[0] : error)
  const [, advice] = SET_UP_FAULTS.find(([text]) => text.test(why)) ?? []
  if (advice) return new BelayError('store-failed', `${name} cannot be used (${why}). ${advice}`, { cause: error })
  if (severity && !TRANSIENT_STATES.test(code)) {
    return new BelayError('store-failed', `${name} refused: ${why}. Check the URL and the server's log.`, {
      cause: error,
    })
  }
  const message = `${name} cannot be reached (${why}). Check that it is running, and the URL.`
  return new Interrupted('store-failed', message, { cause: error })
}

/** Converts an `Interrupted` to a plain error, so that `retrying` does not retry it. */
export function notRetryable(error: unknown): unknown {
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
      if (!(error instanceof Interrupted) || performance.now() >= deadline) throw notRetryable(error)
    }
    await sleep(pause * (0.5 + Math.random()))
  }
}
