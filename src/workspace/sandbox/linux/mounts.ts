// The file system that a command sees, as arguments for bubblewrap. A later mount covers an earlier one.

import { mkdirSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { foldersAbove, isWithin, statsAt } from '../paths.ts'
import { accessTo, type Reach } from '../rules.ts'

interface Mount {
  path: string
  args: string[]
}

export interface Layout extends Reach {
  /** Existing paths inside the writable ones. */
  readOnly: string[]
  placeholders: string[]
  /** Folders that must keep their names, besides those that hold a mount. */
  pinned: string[]
}

/** Makes what the mounts take from the scratch folder. */
export function prepareMounts(scratch: string): void {
  for (const name of ['tmp', 'placeholder']) mkdirSync(join(scratch, name))
  // Without this, `git clean` and `git stash -u` would fail on a placeholder, as they could not remove it.
  writeFileSync(join(scratch, 'placeholder', '.gitignore'), '*\n')
  writeFileSync(join(scratch, 'unreadable'), '', { mode: 0 })
  writeFileSync(join(scratch, 'empty'), '')
}

export function mountsOf(layout: Layout, scratch: string): string[] {
  const { top, writable, readOnly, placeholders } = layout
  const bind = (flag: string, path: string, source = path): Mount => ({ path, args: [flag, source, path] })
  // In the private /tmp, a write beside the worktree would seem to succeed. So the real folder is shown there, read-only.
  const beside = [...new Set([top, ...writable].flatMap((path) => /^\/tmp\/[^/]+(?=\/|$)/.exec(path) ?? []))]
  const shown = [...beside, ...writable]
  const isShown = (path: string): boolean => !path.startsWith('/tmp/') || shown.some((root) => isWithin(root, path))
  const hidden = layout.hidden.filter((path) => isShown(path) && needsHiding(path, layout))
  const mounts = [
    { path: '/dev', args: ['--dev', '/dev'] },
    { path: '/proc', args: ['--proc', '/proc'] },
    bind('--bind', '/tmp', join(scratch, 'tmp')),
    ...beside.filter((path) => accessTo(path, layout) === 'read').map((path) => bind('--ro-bind', path)),
    ...writable
      .filter((path) => accessTo(path, layout) === 'write')
      .flatMap((path) => writableMount(path, layout, hidden)),
    ...readOnly.map((path) => bind('--ro-bind', path)),
    ...placeholders.map((path) => bind('--ro-bind', path, join(scratch, 'placeholder'))),
    ...hidden.map((path) => hiddenMount(path, layout, scratch)),
  ]
  // The sort is stable, so that of two mounts on one path, the stricter stays last.
  mounts.sort((a, b) => a.path.length - b.path.length)
  const sealed = hidden.filter((path) => statsAt(path)?.isDirectory()).flatMap((path) => ['--remount-ro', path])
  return ['--ro-bind', '/', '/', ...mounts.flatMap(({ args }) => args), ...sealed]
}

function needsHiding(path: string, reach: Reach): boolean {
  const stats = statsAt(path)
  return stats !== undefined && !stats.isSymbolicLink() && accessTo(join(path, '..'), reach) !== 'none'
}

/**
 * A folder that holds a protected path must not be renamed, or another could take its place. The kernel refuses that for
 * a folder with a mount on it, even a covered one. Covering them lets files still be moved in and out.
 */
function writableMount(root: string, layout: Layout, hidden: string[]): Mount {
  const inner = [...layout.readOnly, ...layout.placeholders, ...layout.writable, ...hidden]
  const folders = new Set([...inner.flatMap(foldersAbove), ...layout.pinned])
  const pins = [...folders].filter((path) => path !== root && isWithin(root, path) && statsAt(path)?.isDirectory())
  const bind = ['--bind', root, root]
  const under = pins.sort().flatMap((path) => ['--ro-bind', path, path])
  return { path: root, args: pins.length > 0 ? [...bind, ...under, ...bind] : bind }
}

function hiddenMount(path: string, { writable }: Reach, scratch: string): Mount {
  if (!statsAt(path)?.isDirectory()) {
    // Yarn does not start if it cannot read this file.
    const source = basename(path) === '.npmrc' ? 'empty' : 'unreadable'
    return { path, args: ['--ro-bind', join(scratch, source), path] }
  }
  const isOnTheWay = writable.some((root) => root !== path && isWithin(path, root))
  return { path, args: ['--perms', isOnTheWay ? '0111' : '0000', '--tmpfs', path] }
}
