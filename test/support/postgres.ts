import { randomUUID } from 'node:crypto'
import pg from 'pg'
import { onTestFinished } from 'vitest'
import { PostgresStore } from '../../src/exports/postgres.ts'

export { freePort, hasPostgres, startPostgres } from '../../scripts/services.mjs'

export async function query(url: string, text: string) {
  const client = new pg.Client(url)
  await client.connect()
  return (await client.query(text).finally(() => client.end())).rows
}

/** The URL of an empty schema on the server. */
export async function emptySchema(url: string): Promise<string> {
  const name = `test_${randomUUID().slice(0, 8)}`
  await query(url, `create schema ${name}`)
  return `${url}?options=${encodeURIComponent(`-c search_path=${name}`)}`
}

/** A store that is closed when the test ends. */
export function openStore(connectionString: string, options = {}): PostgresStore {
  const store = new PostgresStore({ connectionString, ...options })
  onTestFinished(() => store.close())
  return store
}
