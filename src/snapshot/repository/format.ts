import { existsSync, mkdirSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { readTextOrEmpty } from '../files.ts'
import type { ObjectStore } from '../git/objects.ts'
import { FORMAT_1_BARRIER } from './claims.ts'

export const FORMAT = 2

/** The folder of every owner's refs. */
export const PINS = 'refs/pins'
/**
 * Format 1 deletes a session's refs before it meets the barrier, so they are moved out of its reach. The folder stays,
 * empty, or format 1 would take the store for a damaged one.
 */
export const FORMAT_1_PINS = 'refs/sessions'

/** Whether the store is in this code's format. Throws if a newer Belay wrote it. */
export function isCurrentFormat(repository: string): boolean {
  const format = Number(readTextOrEmpty(join(repository, 'format')))
  if (format <= FORMAT) return format === FORMAT
  const what = `${repository} was written by a newer Belay (format ${format}; this one reads up to ${FORMAT})`
  throw new BelayError('store-newer', `${what}, and was left as it is. Upgrade belay-agent.`)
}

/**
 * Brings a new or format 1 store to format 2, which loses nothing that is stored. Each step is atomic, so it can
 * be cut off and repeated. The caller must hold the exclusive claim.
 */
export function migrate(repository: string, objects: ObjectStore): void {
  mkdirSync(join(repository, 'claims', FORMAT_1_BARRIER), { recursive: true, mode: 0o700 })
  if (!existsSync(join(repository, PINS))) renameSync(join(repository, FORMAT_1_PINS), join(repository, PINS))
  mkdirSync(join(repository, FORMAT_1_PINS), { recursive: true, mode: 0o700 })
  objects.writeFile(join(repository, 'format'), `${FORMAT}\n`)
}
