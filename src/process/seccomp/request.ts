import { constants } from 'node:fs'
import { FIRST_X32_CALL } from '../bpf.ts'
import { WRITE_FLAGS } from './filter.ts'
import type { Listener } from './listener.ts'
import { AT_FDCWD, forgetFolders, resolvePath } from './resolve.ts'
import { abiOf, type PathArguments, type Syscall } from './syscalls.ts'
import { forgetViews, viewOf } from './views.ts'

/** What a held call is about to do. Its paths are absolute and have no links. One that has no path here is `undefined`. */
export type Request =
  | { action: 'write' | 'create' | 'remove' | 'mode' | 'exec'; path: string }
  | { action: 'rename' | 'exchange' | 'link'; from: string | undefined; to: string | undefined }

const ABI = abiOf(process.arch)
const RENAME_EXCHANGE = 2
const { O_CREAT, O_EXCL, O_NOFOLLOW } = constants

/** Returns `undefined` for a call that changes no file. Throws if there is no telling what it does. */
export function requestOf(call: Listener, now: number): Request | undefined {
  const isOwnAbi = call.architecture === ABI.architecture && call.number < FIRST_X32_CALL
  if (!isOwnAbi) throw new Error('it is built for another kind of processor')
  const syscall = ABI.calls.get(call.number)
  if (!syscall) return undefined
  const { action } = syscall
  if (action === 'handle') throw new Error('it opened a file without naming its path')
  if (action === 'view') return void forgetViews()

  const { thread } = call
  const pathOf = (position: PathArguments | undefined, follows: boolean): string | undefined => {
    const name = position?.name === undefined ? '' : call.string(position.name)
    const folder = position?.folder === undefined ? AT_FDCWD : call.integer(position.folder)
    if (name === undefined || (!name && folder === AT_FDCWD)) return undefined
    const path = resolvePath({
      thread,
      view: viewOf(thread, now),
      folder,
      name,
      follows,
      mustBeNew: action === 'create',
      now,
    })
    if (action === 'remove' || action === 'rename') forgetFolders()
    return path
  }
  const [first, second] = syscall.paths
  if (action === 'exec') return execOf(() => pathOf(first, true))
  if (action === 'rename' || action === 'link') {
    const isExchange = syscall.flags !== undefined && (call.integer(syscall.flags) & RENAME_EXCHANGE) !== 0
    return { action: isExchange ? 'exchange' : action, from: pathOf(first, false), to: pathOf(second, false) }
  }
  const flags = openFlagsOf(call, syscall)
  // A file that is opened with O_TMPFILE has no path until it is linked to one.
  if (!(flags & WRITE_FLAGS) || (flags & ABI.O_TMPFILE) === ABI.O_TMPFILE) return undefined
  const refined = flags & O_CREAT && flags & O_EXCL ? 'create' : action
  const path = pathOf(first, refined !== 'create' && refined !== 'remove' && !(flags & O_NOFOLLOW))
  return path ? { action: refined, path } : undefined
}

/** Starting a program changes no file, so nothing is missed if its path cannot be read. */
function execOf(read: () => string | undefined): Request | undefined {
  try {
    const path = read()
    return path ? { action: 'exec', path } : undefined
  } catch {
    return undefined
  }
}

/** A call without such flags counts as a plain write. */
function openFlagsOf(call: Listener, { openFlags, openHow }: Syscall): number {
  if (openFlags !== undefined) return call.integer(openFlags)
  return openHow === undefined ? constants.O_WRONLY : call.integerAt(openHow)
}
