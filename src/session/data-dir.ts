import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** Where sessions and snapshots are kept. */
export function dataDirOf(given?: string): string {
  const { BELAY_DATA_DIR, XDG_DATA_HOME } = process.env
  return resolve(given || BELAY_DATA_DIR || join(XDG_DATA_HOME || join(homedir(), '.local', 'share'), 'belay'))
}
