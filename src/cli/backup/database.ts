import type { SessionRecord, SessionStore } from '../../record/index.ts'
import type { DatabaseFacts } from './manifest.ts'

/** A file or folder that takes the place of `path`. Without `staged`, nothing does. */
export interface Replacement {
  path: string
  staged?: string
}

/** What backup and restore need of a kind of database. */
export interface Database {
  readonly kind: DatabaseFacts['kind']
  /** Writes the database as of one moment into `file`, which exists and is empty. It holds up no writer. */
  copyTo(file: string): Promise<DatabaseFacts>
  /** Rejects if the database may not be restored into. Otherwise it keeps others out until `close`, if it can. */
  reserve(facts: DatabaseFacts): Promise<void>
  /** Where a restore puts the checked copy. */
  readonly stagedAt: string
  /** Makes a store of the checked copy, and says which files are to be replaced for it to be used. */
  load(): Promise<{ store: SessionStore; replacements: Replacement[] }>
  close(): Promise<void>
}

/** Narrows the sessions to those that may have a remote workspace, in SQL that both databases know. */
export const MAYBE_REMOTE = `from belay_sessions where json like '%"workspace":%'`

/** Takes the `json` of those sessions. */
export function workspaceHostsIn(records: readonly string[]): Pick<DatabaseFacts, 'workspaceHosts'> {
  const hosts = records.flatMap((json) => (JSON.parse(json) as SessionRecord).info.workspace?.host ?? [])
  return hosts.length > 0 ? { workspaceHosts: [...new Set(hosts)].sort() } : {}
}
