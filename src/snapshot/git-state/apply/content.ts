// The bytes of the index and of the stash's reflog, for a state.

import { readFileSync } from 'node:fs'
import { ifPresent } from '../../errors.ts'
import { statOf } from '../../files.ts'
import { formatIndex, type IndexEntry } from '../formats/index-file.ts'
import { nullIdOf } from '../formats/refs.ts'
import { isLogged } from '../merge/stash.ts'
import { parseIndexIn } from '../read/meaning.ts'
import type { Blobs } from '../state/blobs.ts'
import { loadIndex, meaningOf } from '../state/index-chunks.ts'
import { type GitState, stashCommitOf } from '../state/state.ts'

/** Entries that the index in `gitDir` already has keep their cached `lstat`, so that git need not read those files. */
export function indexBytesOf(blobs: Blobs, state: GitState, gitDir?: string): Buffer {
  const { index, format } = state
  if (index.isDamaged) return blobs.get(index.chunks[0] ?? '')
  const cached = new Map((gitDir ? trustedEntries(gitDir, state) : []).map((entry) => [meaningOf(entry), entry.stat]))
  const entries = loadIndex(blobs, index, format).map((entry) => ({ ...entry, stat: cached.get(meaningOf(entry)) }))
  return formatIndex(entries, format)
}

export function stashLogOf({ stash, format }: GitState): Buffer {
  const entries = stash.filter(isLogged)
  const lines = entries.map((entry, at) => `${stashCommitOf(entries[at - 1] ?? nullIdOf(format))} ${entry}\n`)
  return Buffer.from(lines.join(''), 'latin1')
}

/**
 * Git distrusts an entry whose file is as new as the index, because the file may have changed again in the same tick.
 * A newer index would hide that, so such entries lose their `lstat`.
 */
function trustedEntries(gitDir: string, { format }: GitState): IndexEntry[] {
  const stats = statOf(`${gitDir}/index`)
  const data = stats?.isFile() ? ifPresent(() => readFileSync(`${gitDir}/index`)) : undefined
  if (!stats || !data) return []
  const modifiedAt = ({ stat = '' }: IndexEntry): number => Buffer.from(stat, 'latin1').readUInt32BE(8)
  try {
    return parseIndexIn(gitDir, data, format).filter((entry) => modifiedAt(entry) < Math.floor(stats.mtimeMs / 1000))
  } catch {
    return []
  }
}
