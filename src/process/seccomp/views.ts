// A process in a sandbox or a chroot has paths of its own. This turns them into the recorder's paths for the same files.

import { readFileSync, readlinkSync, statSync } from 'node:fs'
import { posix } from 'node:path'
import { lastError, libc } from './libc.ts'

/** How a thread sees the file system, where that is not how the recorder does. */
export interface View {
  /** What to put before the thread's paths to reach them. */
  prefix: string
  /** What `/proc` puts before the thread's paths. It is empty unless the thread is in a chroot. */
  root: string
  thread: number
  /** The devices that only the thread has mounted, such as a sandbox's `/dev`. */
  privateDevices: Set<string>
}

interface Mount {
  device: string
  /** The folder of the device that is mounted. */
  source: string
  target: string
}

/** A thread's id may be used again, so what is known of it expires. */
const FRESH_MS = 500

const SCRAP = Buffer.alloc(1)

const known = new Map<number, View | undefined>()
const ownMounts = readlinkSync('/proc/self/ns/mnt')
let knownSince = 0
let ownTable: Mount[] | undefined

/** Returns `undefined` for a thread that sees what the recorder sees. */
export function viewOf(thread: number, now: number): View | undefined {
  if (now - knownSince > FRESH_MS) {
    forgetViews()
    knownSince = now
    ownTable = undefined
  }
  if (!known.has(thread)) {
    const prefix = `/proc/${thread}/root`
    const root = readlinkSync(prefix).replace(/^\/$/, '')
    const isOwn = !root && readlinkSync(`/proc/${thread}/ns/mnt`) === ownMounts
    known.set(thread, isOwn ? undefined : { prefix, root, thread, privateDevices: new Set() })
  }
  return known.get(thread)
}

export function forgetViews(): void {
  known.clear()
}

/** Whether a path that is absolute in a view exists there. A link at its end is not followed. */
export function existsIn({ prefix }: View, path: string): boolean {
  return libc.readlink(prefix + path, SCRAP, SCRAP.length) >= 0 || lastError() === 'EINVAL'
}

/** The recorder's path for a path in a view that has no link in it. A sandbox's private folders have none. */
export function ownPathOf(view: View, path: string): string | undefined {
  const { prefix, root } = view
  // A file that is mounted by itself is found by its own identity. One that is yet to be made goes by its folder's.
  const own = identityOf(prefix + path)
  const existing = own ? path : posix.dirname(path)
  const identity = own ?? identityOf(prefix + existing)
  const device = identity?.split(' ')[0]
  if (device === undefined || view.privateDevices.has(device)) return undefined
  const isSame = (candidate: string): boolean => identityOf(candidate) === identity
  const found = isSame(root + existing) ? root + existing : placesOf(view, existing, device).find(isSame)
  return found && (existing === path ? found : posix.join(found, posix.basename(path)))
}

/** Where the recorder has mounted the same part of the same device. */
function placesOf({ thread, privateDevices }: View, path: string, deviceOfPath: string): string[] {
  const mount = mountsOf(thread)
    .filter(({ target }) => isWithin(target, path))
    .sort((a, b) => a.target.length - b.target.length)
    .at(-1)
  if (!mount) return []
  const onDevice = posix.join(mount.source, posix.relative(mount.target, path))
  ownTable ??= mountsOf('self')
  // The path may be on another mount by now, so the two numbers must agree. Those of a tmpfs always do.
  const isPrivate = mount.device === `0:${deviceOfPath}` && !ownTable.some(({ device }) => device === mount.device)
  if (isPrivate) privateDevices.add(deviceOfPath)
  return ownTable.flatMap(({ device, source, target }) =>
    device === mount.device && isWithin(source, onDevice) ? posix.join(target, posix.relative(source, onDevice)) : [],
  )
}

function mountsOf(thread: number | 'self'): Mount[] {
  const unescaped = (text: string): string =>
    !text.includes('\\')
      ? text
      : text.replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)))
  const lines = readFileSync(`/proc/${thread}/mountinfo`, 'utf8').trimEnd().split('\n')
  return lines.map((line) => {
    const [, , device = '', source = '', target = ''] = line.split(' ', 5)
    return { device, source: unescaped(source), target: unescaped(target) }
  })
}

function isWithin(folder: string, path: string): boolean {
  return folder === '/' || path === folder || path.startsWith(`${folder}/`)
}

function identityOf(path: string): string | undefined {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false })
    return stats && `${stats.dev} ${stats.ino}`
  } catch {
    return undefined
  }
}
