import { BelayError } from '../../messages/index.ts'

export interface PostgresStoreOptions {
  /** Such as `postgres://user:password@host:5432/database`. The database must exist; the tables are created. */
  connectionString: string
  /** The most connections for queries, 10 by default. Notifications take one more. */
  maxConnections?: number
  /** How long a call goes on trying once the server is lost. 30 s by default. */
  retryMs?: number
}

export interface Settings extends Required<PostgresStoreOptions> {
  /** What error messages call the database. It is never the URL, which holds the password. */
  name: string
}

/** The options, checked and with their defaults. */
export function settingsOf(options: PostgresStoreOptions | string): Settings {
  const given = typeof options === 'string' ? { connectionString: options } : { ...options }
  const { connectionString, maxConnections = 10, retryMs = 30_000 } = given
  const name = nameOf(connectionString)
  checkAtLeast('maxConnections', maxConnections, 1)
  checkAtLeast('retryMs', retryMs, 0)
  return { name, connectionString, maxConnections, retryMs }
}

function nameOf(connectionString: unknown): string {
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

function checkAtLeast(what: string, value: unknown, least: number): void {
  if (typeof value === 'number' && value >= least) return
  throw new BelayError('invalid-option', `${what} must be a number, at least ${least}, not ${String(value)}.`)
}
