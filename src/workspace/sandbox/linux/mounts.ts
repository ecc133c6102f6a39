// The file system that a command sees, as arguments for bubblewrap. A later mount covers an earlier one.

import { mkdirSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { foldersAbove, isWithin, statsAt } from '../paths.ts'
import { accessTo, type Reach } from '../rules.ts'

interface Mount {
  path: string
  args: string[]
}

export interface Protection {
  /** Existing paths inside the writable ones. */
  readOnly: string[]
  placeholders: string[]
  /** Paths that no mount can cover. */
  watched: string[]
}

/** Makes what the mounts take from the scratch folder. */
export function prepareMounts(scratch: string): void {
  for (const name of ['tmp', 'placeholder']) mkdirSync(join(scratch, name))
  // Without this, `git clean` and `git stash -u` would fail on a placeholder, as they could not remove it.
  writeFileSync(join(scratch, 'placeholder', '.gitignore'), '*\n')
  writeFileSync(join(scratch, 'unreadable'), '', { mode: 0 })
  writeFileSync(join(scratch, 'empty'), '')
}

/** The writable paths that do not lie in another. No command can put a link in the place of one. */
export function rootsOf(reach: Reach): string[] {
  return reach.writable.filter(
    (path) => accessTo(path, reach) === 'write' && accessTo(dirname(path), reach) !== 'write',
  )
}

/** What can be read and written. */
export function viewOf(reach: Reach, placeholders: readonly string[], scratch: string): string[] {
  const bind = (flag: string, path: string, source = path): Mount => ({ path, args: [flag, source, path] })
  // In the private /tmp, a write beside the worktree would seem to succeed. So the real folder is shown there, read-only.
  const beside = [...new Set(reach.writable.flatMap((path) => /^\/tmp\/[^/]+/.exec(path) ?? []))]
  const shown = [...beside, ...reach.writable]
  const isShown = (path: string): boolean => !path.startsWith('/tmp/') || shown.some((root) => isWithin(root, path))
  const hidden = reach.hidden.filter((path) => isShown(path) && needsHiding(path, reach))
  const mounts = [
    { path: '/dev', args: ['--dev', '/dev'] },
    bind('--bind', '/proc'),
    bind('--bind', '/tmp', join(scratch, 'tmp')),
    ...beside.filter((path) => accessTo(path, reach) === 'read').map((path) => bind('--ro-bind-try', path)),
    ...rootsOf(reach).map((path) => bind('--bind-try', path)),
    ...placeholders.map((path) => bind('--ro-bind', path, join(scratch, 'placeholder'))),
    ...hidden.map((path) => hiddenMount(path, reach, scratch)),
  ]
  // The sort is stable, so that of two mounts on one path, the stricter stays last.
  mounts.sort((a, b) => a.path.length - b.path.length)
  const sealed = hidden.filter((path) => statsAt(path)?.isDirectory()).flatMap((path) => ['--remount-ro', path])
  return ['--ro-bind', '/', '/', ...mounts.flatMap(({ args }) => args), ...sealed]
}

/**
 * What must not change, for a second bubblewrap inside the view. A running command could swap a link in for one of these
 * paths. Since they are mounted from the view, that shows it nothing that is hidden.
 *
 * A folder that holds a protected path must not be renamed, or another could take its place. The kernel refuses that for
 * a folder with a mount on it, even a covered one. Covering those mounts lets files still be moved in and out.
 */
export function protectionOf(reach: Reach, { readOnly, placeholders, watched }: Protection): string[] {
  const roots = rootsOf(reach)
  const folders = new Set([...readOnly, ...placeholders, ...watched, ...reach.hidden].flatMap(foldersAbove))
  const pins = [...folders].filter(
    (path) => !roots.includes(path) && accessTo(path, reach) === 'write' && statsAt(path)?.isDirectory(),
  )
  const covers = roots.filter((root) => pins.some((path) => isWithin(root, path)))
  const bind = (flag: string, paths: string[]): string[] => paths.toSorted().flatMap((path) => [flag, path, path])
  return [
    ...['--dev-bind', '/', '/', '--proc', '/proc'],
    ...bind('--ro-bind', pins),
    ...bind('--bind', covers),
    ...bind('--ro-bind', readOnly),
  ]
}

function needsHiding(path: string, reach: Reach): boolean {
  const stats = statsAt(path)
  return stats !== undefined && !stats.isSymbolicLink() && accessTo(dirname(path), reach) !== 'none'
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
