import type { ColumnDefinitionBuilder, Generated, Kysely } from 'kysely'
import { BelayError } from '../../messages/index.ts'

/** Described in docs/storage.md. */
export interface Tables {
  belay_schema: { version: number; steps?: number }
  belay_sessions: { id: string; updated_at: number; worktree: string | null; json: string }
  belay_metadata: { session_id: string; key: string; digest: string }
  belay_messages: {
    session_id: string
    id: string
    revision: number
    ordinal: number
    json: string
    events_after?: number | null
  }
  belay_events: { session_id: string; last_id: number; json: string }
  belay_changes: { serial: Generated<number>; session_id: string }
}

export type Db = Kysely<Tables>

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull()

const ofSession = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder =>
  column.notNull().references('belay_sessions.id').onDelete('cascade')

/** The format. An older Belay refuses a database with a higher one. A format may take several steps. */
export const SCHEMA_VERSION = 2

/** A database counts how many of these steps it has had. Add to the end, and never change one. */
const MIGRATIONS: readonly ((db: Db) => Promise<void>)[] = [
  async ({ schema }) => {
    const steps = [
      schema.createTable('belay_schema').addColumn('version', 'integer', required),
      schema
        .createTable('belay_sessions')
        .addColumn('id', 'text', (column) => column.notNull().primaryKey())
        .addColumn('updated_at', 'double precision', required)
        .addColumn('worktree', 'text')
        .addColumn('json', 'text', required),
      schema.createIndex('belay_sessions_by_time').on('belay_sessions').columns(['updated_at', 'id']),
      schema.createIndex('belay_sessions_by_worktree').on('belay_sessions').columns(['worktree', 'updated_at', 'id']),
      schema
        .createTable('belay_metadata')
        .addColumn('session_id', 'text', ofSession)
        .addColumn('key', 'text', required)
        .addColumn('digest', 'text', required)
        .addPrimaryKeyConstraint('belay_metadata_key', ['session_id', 'key']),
      schema.createIndex('belay_metadata_by_value').on('belay_metadata').columns(['key', 'digest', 'session_id']),
      schema
        .createTable('belay_messages')
        .addColumn('session_id', 'text', ofSession)
        .addColumn('id', 'text', required)
        .addColumn('revision', 'bigint', required)
        .addColumn('ordinal', 'integer', required)
        .addColumn('json', 'text', required)
        .addPrimaryKeyConstraint('belay_messages_key', ['session_id', 'id']),
      schema.createIndex('belay_messages_in_order').on('belay_messages').columns(['session_id', 'revision', 'ordinal']),
      schema
        .createTable('belay_events')
        .addColumn('session_id', 'text', ofSession)
        .addColumn('last_id', 'bigint', required)
        .addColumn('json', 'text', required),
      schema.createIndex('belay_events_in_order').on('belay_events').columns(['session_id', 'last_id']),
      schema
        .createTable('belay_changes')
        .addColumn('serial', 'integer', (column) => column.primaryKey())
        .addColumn('session_id', 'text', required),
    ]
    for (const step of steps) await step.execute()
  },
  // Format 2 adds fields to the JSON of patches and records, which format 1 would misread. No table changes.
  async () => {},
  async ({ schema }) => {
    await schema.alterTable('belay_schema').addColumn('steps', 'integer').execute()
    await schema.alterTable('belay_messages').addColumn('events_after', 'bigint').execute()
    await schema
      .createIndex('belay_messages_growing')
      .on('belay_messages')
      .columns(['session_id', 'events_after'])
      .where('events_after', 'is not', null)
      .execute()
  },
]

export const ALL_STEPS: number = MIGRATIONS.length

/** How many steps a database with these tables has had. Rejects if its format is newer than this code. */
export async function stepsOf(db: Db, tables: readonly string[], name: string): Promise<number> {
  if (!tables.includes('belay_schema')) return 0
  const { version, steps = version } = await db.selectFrom('belay_schema').selectAll().executeTakeFirstOrThrow()
  if (version <= SCHEMA_VERSION) return steps
  const what = `${name} was written by a newer Belay (format ${version}; this one reads up to ${SCHEMA_VERSION})`
  throw new BelayError('store-newer', `${what}, and was left as it is. Upgrade belay-agent.`)
}

/** `transaction` must have kept other writers out since `steps` was read. */
export async function migrate(transaction: Db, steps: number): Promise<void> {
  if (steps >= ALL_STEPS) return
  for (const migration of MIGRATIONS.slice(steps)) await migration(transaction)
  await transaction.deleteFrom('belay_schema').execute()
  await transaction.insertInto('belay_schema').values({ version: SCHEMA_VERSION, steps: ALL_STEPS }).execute()
}
