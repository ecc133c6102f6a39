// Works out which path a system call means, as the kernel is about to.

import { lastError, libc, O_CLOEXEC } from './libc.ts'
import { OPENAT2 } from './syscalls.ts'
import { existsIn, ownPathOf, type View } from './views.ts'

export const AT_FDCWD = -100
const MAX_LINKS = 40
const [O_PATH, RESOLVE_NO_SYMLINKS] = [0o10000000, 4]
const WITHOUT_LINKS = new BigUint64Array([BigInt(O_PATH | O_CLOEXEC), 0n, BigInt(RESOLVE_NO_SYMLINKS)])
/** An empty name, `.` or `..` in a path. */
const NOT_PLAIN = /\/\.{0,2}(\/|$)/

/** Calls come in runs on one folder, so the answer for the last one is kept for this long, or until `forgetFolders`. */
const PLAIN_FOR_MS = 2

let lastPlain = { folder: '', at: 0 }
const linkTarget = Buffer.alloc(4096)

export interface NamedPath {
  thread: number
  view: View | undefined
  /** The descriptor that a relative name starts from. */
  folder: number
  /** If it is empty, the descriptor itself is meant. */
  name: string
  /** Whether a link at the very end is followed. */
  follows: boolean
  /** The call fails if the path exists. */
  mustBeNew?: boolean
  now: number
}

/** An absolute path without links, or `undefined` where there is none, as for a pipe. It need not exist. */
export function resolvePath(named: NamedPath): string | undefined {
  const { view, folder, name } = named
  const start = name.startsWith('/') ? '' : procLink(named, folder === AT_FDCWD ? 'cwd' : `fd/${folder}`)
  if (start === undefined) return undefined
  const path = name ? ((view ? undefined : plainPath(start, named)) ?? walk(start, named)) : start
  // Bubblewrap tries to make each folder on the way to each mount, and finding their paths here is slow.
  if (path && view && named.mustBeNew && existsIn(view, path)) return undefined
  return path && view ? ownPathOf(view, path) : path
}

/** Call it when a folder may be removed or renamed, since a link could take its place. */
export function forgetFolders(): void {
  lastPlain.at = Number.NEGATIVE_INFINITY
}

/** Nearly every path has no link and no `..`, and the kernel can confirm that in one call. */
function plainPath(start: string, { name, follows, now }: NamedPath): string | undefined {
  const path = name.startsWith('/') ? name : `${start}/${name.startsWith('./') ? name.slice(2) : name}`
  if (NOT_PLAIN.test(path)) return undefined
  const parent = path.slice(0, path.lastIndexOf('/'))
  if (parent !== start && (parent !== lastPlain.folder || now - lastPlain.at > PLAIN_FOR_MS)) {
    const fd = libc.openat2(OPENAT2, AT_FDCWD, parent, WITHOUT_LINKS, WITHOUT_LINKS.byteLength)
    if (fd < 0) return undefined
    libc.close(fd)
    lastPlain = { folder: parent, at: now }
  }
  return follows && targetOf(path) !== undefined ? undefined : path
}

function walk(start: string, named: NamedPath): string | undefined {
  const left = namesIn(named.name)
  let path = start
  for (let links = 0; links <= MAX_LINKS; ) {
    const name = left.shift()
    if (name === undefined) return path
    const next = name === '..' ? path.slice(0, Math.max(path.lastIndexOf('/'), 0)) : `${path}/${name}`
    // The recorder would take these for its own entry in /proc.
    if (next === '/proc/self' || next === '/proc/thread-self') {
      const linked = procLink(named, left.splice(0, left[0] === 'fd' ? 2 : 1).join('/'))
      if (linked === undefined) return undefined
      path = linked
      continue
    }
    const target = left.length > 0 || named.follows ? targetOf((named.view?.prefix ?? '') + next) : undefined
    if (target === undefined) path = next
    else {
      if (target.startsWith('/')) path = ''
      left.unshift(...namesIn(target))
      links++
    }
  }
  return undefined
}

function namesIn(path: string): string[] {
  return path.split('/').filter((name) => name && name !== '.')
}

/** Where a link in the caller's part of /proc leads, in the caller's view. The root folder is the empty string. */
function procLink({ thread, view }: NamedPath, link: string): string | undefined {
  const target = targetOf(`/proc/${thread}/${link}`)
  if (target?.startsWith(view?.root || '/')) return target === '/' ? '' : target.slice(view?.root.length)
  // Either the descriptor is bad, so that the call will fail, or what it stands for has no path.
  if (target !== undefined || ['ENOENT', 'EINVAL'].includes(lastError())) return undefined
  throw new Error(`its folders cannot be read (${lastError()})`)
}

/** Most paths are no links, and Node's `readlinkSync` would build an error for each of those. */
function targetOf(path: string): string | undefined {
  const length = libc.readlink(path, linkTarget, linkTarget.length)
  return length < 0 ? undefined : linkTarget.toString('utf8', 0, length)
}
