import { lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { markerOf, markersIn } from './marker.ts'
import { environmentOf, HAS_TABLE, statOf } from './table.ts'

/**
 * Finds the processes that have any of `paths` open for writing, and returns `name (pid)` for each such path.
 * Processes that one of `exceptRuns` started do not count. It needs /proc, and sees only processes that it may inspect.
 */
export function writersOf(paths: ReadonlySet<string>, exceptRuns: readonly string[]): Map<string, string> {
  const writers = new Map<string, string>()
  const exempt = exceptRuns.map((runId) => markerOf(runId))
  for (const pid of HAS_TABLE && paths.size > 0 ? readdirSync('/proc').map(Number).filter(Boolean) : []) {
    const open = filesOpenForWriting(pid).filter((path) => paths.has(path))
    if (open.length === 0 || markersIn(environmentOf(pid) ?? '').some((marker) => exempt.includes(marker))) continue
    for (const path of open) writers.set(path, `${statOf(pid)?.name ?? 'a process'} (pid ${pid})`)
  }
  return writers
}

/** The process that has a write lock on a file, or on one byte of it. It needs /proc. */
export function lockHolderOf(path: string, byte?: number): number | undefined {
  const holders = unlessGone(() => {
    const inode = String(statSync(path, { bigint: true }).ino)
    const locks = readFileSync('/proc/locks', 'utf8').matchAll(/^\d+: POSIX +\w+ +WRITE +(\d+) \w+:\w+:(\d+) (\d+) /gm)
    return [...locks].flatMap(([, pid = '', file, start]) =>
      file === inode && (byte === undefined || Number(start) === byte) ? pid : [],
    )
  })
  return Number(holders[0]) || undefined
}

function filesOpenForWriting(pid: number): string[] {
  const folder = `/proc/${pid}/fd`
  // The mode of a descriptor's link says how it was opened.
  const target = (link: string): string[] => (lstatSync(link).mode & 0o200 ? [readlinkSync(link)] : [])
  return unlessGone(() => readdirSync(folder)).flatMap((fd) => unlessGone(() => target(`${folder}/${fd}`)))
}

/** A process may end or close a file at any moment, and another user's may not be inspected. */
function unlessGone(read: () => string[]): string[] {
  try {
    return read()
  } catch {
    return []
  }
}
