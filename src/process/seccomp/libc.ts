// The C functions that Node does not offer. Only the recorder's own process loads this, so a fault in native code cannot
// take Belay down.

import { getSystemErrorName } from 'node:util'
import koffi from 'koffi'

type Pointer = ArrayBufferView | null

const library = koffi.load(null)

export const libc: {
  close(fd: number): number
  eventfd(initial: number, flags: number): number
  fcntl(fd: number, command: number, value: number): number
  ioctl(fd: number, request: number, data: Pointer): number
  ioctlValue(fd: number, request: number, value: number): number
  openat2(call: number, folder: number, path: string, how: Pointer, size: number): number
  pipe2(fds: Pointer, flags: number): number
  poll(fds: Pointer, count: number, timeoutMs: number): number
  prctl(option: number, a: number, b: number, c: number, d: number): number
  prlimit(pid: number, resource: number, fresh: Pointer, old: Pointer): number
  readlink(path: string, target: Pointer, size: number): number
  readMemory(pid: number, near: Pointer, nearCount: number, far: Pointer, farCount: number, flags: number): number
  seccomp(call: number, operation: number, flags: number, program: Pointer): number
  waitid(type: number, id: number, info: Pointer, options: number): number
} = {
  close: library.func('int close(int)'),
  eventfd: library.func('int eventfd(unsigned int, int)'),
  fcntl: library.func('int fcntl(int, int, long)'),
  ioctl: library.func('int ioctl(int, unsigned long, void *)'),
  ioctlValue: library.func('int ioctl(int, unsigned long, unsigned long)'),
  openat2: library.func('long syscall(long, long, const char *, void *, long)'),
  pipe2: library.func('int pipe2(void *, int)'),
  poll: library.func('int poll(void *, unsigned long, int)'),
  prctl: library.func('int prctl(int, long, long, long, long)'),
  prlimit: library.func('int prlimit(int, int, void *, void *)'),
  readlink: library.func('long readlink(const char *, void *, long)'),
  readMemory: library.func('long process_vm_readv(int, void *, long, void *, long, long)'),
  seccomp: library.func('long syscall(long, long, long, void *)'),
  waitid: library.func('int waitid(int, int, void *, int)'),
}

export const O_CLOEXEC = 0o2000000

/** Why the last C function failed, such as `EBUSY`. */
export function lastError(): string {
  return getSystemErrorName(-koffi.errno())
}

export function addressOf(data: ArrayBufferView): bigint {
  return koffi.address(data)
}
