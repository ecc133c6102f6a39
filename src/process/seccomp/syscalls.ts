// The system calls that may change a file, and where each has its paths.

import { ARCHITECTURES } from '../bpf.ts'

/** The positions of a path's arguments: its folder's descriptor, and its name. Either may be missing. */
export interface PathArguments {
  folder?: number
  name?: number
}

/**
 * What a call does. `write` may change a file's content, `create` fails if the path exists, and `mode` changes only
 * permissions. `view` changes what paths mean to the caller, and `handle` opens a file without naming a path.
 */
export type Action = 'write' | 'create' | 'remove' | 'mode' | 'rename' | 'link' | 'exec' | 'view' | 'handle'

export interface Syscall {
  action: Action
  paths: PathArguments[]
  /** The position of its flags. If they are those of `open`, the kernel lets a call that only reads pass unseen. */
  openFlags?: number
  /** The position of a pointer to the flags of `open`. */
  openHow?: number
  flags?: number
}

const named = (name: number): PathArguments => ({ name })
const at = (folder: number): PathArguments => ({ folder, name: folder + 1 })
const DESCRIPTOR: PathArguments = { folder: 0 }

/** Each call's number on x86-64, and on arm64, which lacks the older ones. */
const TABLE: Record<string, [x64: number, arm64: number | undefined, Syscall]> = {
  open: [2, undefined, { action: 'write', paths: [named(0)], openFlags: 1 }],
  openat: [257, 56, { action: 'write', paths: [at(0)], openFlags: 2 }],
  openat2: [437, 437, { action: 'write', paths: [at(0)], openHow: 2 }],
  creat: [85, undefined, { action: 'write', paths: [named(0)] }],
  truncate: [76, 45, { action: 'write', paths: [named(0)] }],
  open_by_handle_at: [304, 265, { action: 'handle', paths: [], openFlags: 2 }],
  mkdir: [83, undefined, { action: 'create', paths: [named(0)] }],
  mkdirat: [258, 34, { action: 'create', paths: [at(0)] }],
  mknod: [133, undefined, { action: 'create', paths: [named(0)] }],
  mknodat: [259, 33, { action: 'create', paths: [at(0)] }],
  symlink: [88, undefined, { action: 'create', paths: [named(1)] }],
  symlinkat: [266, 36, { action: 'create', paths: [at(1)] }],
  unlink: [87, undefined, { action: 'remove', paths: [named(0)] }],
  unlinkat: [263, 35, { action: 'remove', paths: [at(0)] }],
  rmdir: [84, undefined, { action: 'remove', paths: [named(0)] }],
  rename: [82, undefined, { action: 'rename', paths: [named(0), named(1)] }],
  renameat: [264, 38, { action: 'rename', paths: [at(0), at(2)] }],
  renameat2: [316, 276, { action: 'rename', paths: [at(0), at(2)], flags: 4 }],
  link: [86, undefined, { action: 'link', paths: [named(0), named(1)] }],
  linkat: [265, 37, { action: 'link', paths: [at(0), at(2)] }],
  chmod: [90, undefined, { action: 'mode', paths: [named(0)] }],
  fchmod: [91, 52, { action: 'mode', paths: [DESCRIPTOR] }],
  fchmodat: [268, 53, { action: 'mode', paths: [at(0)] }],
  fchmodat2: [452, 452, { action: 'mode', paths: [at(0)] }],
  // `cp -p` sets a mode by writing an access control list.
  setxattr: [188, 5, { action: 'mode', paths: [named(0)] }],
  fsetxattr: [190, 7, { action: 'mode', paths: [DESCRIPTOR] }],
  execve: [59, 221, { action: 'exec', paths: [named(0)] }],
  chroot: [161, 51, { action: 'view', paths: [] }],
  pivot_root: [155, 41, { action: 'view', paths: [] }],
  unshare: [272, 97, { action: 'view', paths: [] }],
  setns: [308, 268, { action: 'view', paths: [] }],
}

export interface Abi {
  /** The kernel's `AUDIT_ARCH` value. */
  architecture: number
  seccomp: number
  /** It differs between architectures, and Node has no constant for it. */
  O_TMPFILE: number
  calls: ReadonlyMap<number, Syscall>
}

export const OPENAT2 = 437

export function abiOf(arch: string): Abi {
  const callsIn = (column: 0 | 1): Map<number, Syscall> =>
    new Map(Object.values(TABLE).flatMap((row) => (row[column] === undefined ? [] : [[row[column], row[2]]])))
  if (arch === 'x64') return { architecture: ARCHITECTURES.x64, seccomp: 317, O_TMPFILE: 0o20200000, calls: callsIn(0) }
  if (arch === 'arm64')
    return { architecture: ARCHITECTURES.arm64, seccomp: 277, O_TMPFILE: 0o20040000, calls: callsIn(1) }
  throw new Error(`it supports x86-64 and arm64, and this is ${arch}`)
}
