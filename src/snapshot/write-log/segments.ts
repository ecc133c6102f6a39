// Finds and reads a log's segments. It works in any process on the recorder's host.

import { existsSync, readFileSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { BelayError } from '../../messages/index.ts'
import { isRunning, thisProcess } from '../../process/identity.ts'
import { ifPresent } from '../errors.ts'
import { namesIn } from '../files.ts'
import { CUT_SIGNAL, type LogRecord, segmentFile } from './format.ts'

/** The recorder may be copying a large file when it is asked to close a segment. */
const CLOSE_PATIENCE_MS = 60_000
const POLL_MS = 2

const LOST: LogRecord = {
  at: 'missed',
  uncovered: {
    reason: 'snapshot-failed',
    message: 'Part of the write log was deleted, so what it held cannot be undone.',
  },
  isLoss: true,
}

export interface Segment {
  index: number
  /** They can be read once. */
  records: Iterable<LogRecord>
}

/**
 * The segments from `from` up to `until`. Without `until`, it has the recorder close the one that it is writing, and
 * reads that too. The last segment of a recorder that died is read as far as it got.
 */
export function readSegments(log: string, from: number, until: number | undefined): Segment[] {
  const segments: Segment[] = []
  for (let index = from; until === undefined || index < until; index++) {
    const open = recordsIn(segmentFile(log, index, 'open'))
    if (open && until === undefined) waitUntilClosed(log, index, open.next().value)
    const records = recordsIn(segmentFile(log, index, 'closed')) ?? recordsIn(segmentFile(log, index, 'open'))
    if (records || until !== undefined) segments.push({ index, records: records ?? [LOST] })
    // A file that is held open begins a new segment at every cut, so there is always one more.
    if (until === undefined && (open || !records)) break
  }
  return segments
}

/** The segments in a store, of any session, that have not been trimmed. */
export function unreadSegments(repository: string): { log: string; index: number; isOpen: boolean }[] {
  const all = join(repository, 'logs')
  return namesIn(all).flatMap((owner) =>
    namesIn(join(all, owner)).flatMap((name) => {
      const [id = '', index, part] = name.split('.')
      return part === 'open' || part === 'closed'
        ? { log: join(all, owner, id), index: Number(index), isOpen: part === 'open' }
        : []
    }),
  )
}

/** Deletes the segments before `until`. */
export function trimSegments(log: string, until: number): void {
  for (const name of namesIn(dirname(log))) {
    const [id, index] = name.split('.')
    if (id === basename(log) && Number(index) < until) rmSync(join(dirname(log), name), { force: true })
  }
}

function waitUntilClosed(log: string, index: number, first: LogRecord | undefined): void {
  if (first?.at !== 'start' || first.recorder.host !== thisProcess().host) return
  const { pid, startedAt } = first.recorder
  const isOpen = (): boolean => existsSync(segmentFile(log, index, 'open')) && isRunning(pid, startedAt)
  if (!isOpen()) return
  try {
    process.kill(pid, CUT_SIGNAL)
    // Ctrl-Z stops a recorder that shares a terminal along with its command.
    process.kill(pid, 'SIGCONT')
  } catch (error) {
    if (isOpen()) throw error
  }
  for (const deadline = Date.now() + CLOSE_PATIENCE_MS; isOpen(); ) {
    if (Date.now() > deadline)
      throw new BelayError(
        'write-log-failed',
        `The write log's recorder, process ${pid}, does not answer. Kill it, and try again.`,
      )
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS)
  }
}

function recordsIn(file: string): Generator<LogRecord, undefined> | undefined {
  const bytes = ifPresent(() => readFileSync(file))
  return bytes && parsed(bytes)
}

/** One at a time, as they take several times the room of their text. A last line that has no end was cut off. */
function* parsed(bytes: Buffer): Generator<LogRecord, undefined> {
  for (let start = 0, end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start))
    yield JSON.parse(bytes.toString('utf8', start, end))
}
