// The places on this machine that hold secrets. The write log copies no credentials, and the sandbox hides all of these.

import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

export const SYSTEM_CREDENTIALS: readonly string[] = ['/etc/shadow', '/etc/gshadow', '/etc/ssh', '/etc/ssl/private']

/** In the home folder. */
export const CREDENTIALS: readonly string[] = [
  ...['.ssh', '.gnupg', '.aws', '.azure', '.kube', '.docker', '.password-store', '.local/share/keyrings'],
  ...['.config/gcloud', '.config/gh', '.netrc', '.npmrc', '.pypirc', '.pgpass', '.git-credentials', '.vault-token'],
  ...['.cargo/credentials.toml', '.terraform.d/credentials.tfrc.json', '.config/git/credentials'],
]

/** What a data folder holds. These count in its place where it is also the worktree. */
export const DATA_FILES: readonly string[] = [
  'snapshots',
  'background-commands',
  'sessions.db',
  'sessions.db-wal',
  'sessions.db-shm',
]

const inUse = new Set<string>()

/** Where sessions and snapshots are kept. */
export function dataDirOf(given?: string): string {
  return resolve(given || process.env.BELAY_DATA_DIR || usualDataDir())
}

/** Tells of a data folder, or a store's file, that this process uses. */
export function noteOwnData(path: string): void {
  inUse.add(resolve(path))
}

/** The data of this process, and that of any other Belay with the usual settings. */
export function ownData(): string[] {
  return [...new Set([usualDataDir(), dataDirOf(), ...inUse])]
}

function usualDataDir(): string {
  return resolve(process.env.XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'belay')
}
