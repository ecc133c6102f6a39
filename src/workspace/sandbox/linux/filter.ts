// The system calls that namespaces and read-only mounts leave open, as a seccomp program for bubblewrap.

import { constants } from 'node:os'
import { unavailable } from '../programs.ts'

/** One instruction of classic BPF. A jump skips `yes` or `no` instructions. */
type Instruction = [operation: number, yes: number, no: number, value: number]

const [LOAD, AND, EQUALS, AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06]
/** Offsets in `struct seccomp_data`. */
const [NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24]
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000]
const REFUSE: Instruction = [RETURN, 0, 0, 0x50000 | constants.errno.EPERM]
const NOT_IMPLEMENTED: Instruction = [RETURN, 0, 0, 0x50000 | constants.errno.ENOSYS]
const FIRST_X32_CALL = 0x40000000
const IO_URING_SETUP = 425
const [INET, INET6, NETLINK] = [2, 10, 16]
const [STREAM, SEQPACKET, TYPE_BITS] = [1, 5, 0xf]
/** From `open_tree` to `fspick`, `mount_setattr` and `open_tree_attr`. */
const NEW_MOUNT_CALLS = [428, 429, 430, 431, 432, 433, 442, 467]

/** `mounts` are `mount`, `umount2` and `pivot_root`. `keys` reach the kernel's keyrings. */
const ABIS = {
  x64: { architecture: 0xc000003e, socket: 41, socketpair: 53, mounts: [165, 166, 155], keys: [248, 249, 250] },
  arm64: { architecture: 0xc00000b7, socket: 198, socketpair: 199, mounts: [40, 39, 41], keys: [217, 218, 219] },
}

export function seccompFilter(): Uint8Array {
  const { arch } = process
  if (arch !== 'x64' && arch !== 'arm64') throw unavailable(`It needs an x64 or arm64 processor, not ${arch}.`)
  const { architecture, socket, socketpair, mounts, keys } = ABIS[arch]
  const when = (value: number, ...body: Instruction[]): Instruction[] => [[EQUALS, 0, body.length, value], ...body]
  const only = (...values: number[]): Instruction[] => [...values.flatMap((value) => when(value, ALLOW)), REFUSE]
  const program: Instruction[] = [
    // Another ABI numbers its calls differently.
    [LOAD, 0, 0, ARCHITECTURE],
    [EQUALS, 1, 0, architecture],
    NOT_IMPLEMENTED,
    [LOAD, 0, 0, NUMBER],
    [AT_LEAST, 0, 1, FIRST_X32_CALL],
    NOT_IMPLEMENTED,
    // A read-only mount does not keep a program from connecting to a Unix socket on it, such as Docker's.
    ...when(socket, [LOAD, 0, 0, FIRST_ARGUMENT], ...only(INET, INET6, NETLINK)),
    // One end of a pair of datagram sockets can still send to any address.
    ...when(socketpair, [LOAD, 0, 0, SECOND_ARGUMENT], [AND, 0, 0, TYPE_BITS], ...only(STREAM, SEQPACKET)),
    // A ring can make sockets with no system call.
    ...when(IO_URING_SETUP, NOT_IMPLEMENTED),
    ...[...mounts, ...NEW_MOUNT_CALLS, ...keys].flatMap((number) => when(number, REFUSE)),
    ALLOW,
  ]
  const words = program.flatMap(([operation, yes, no, value]) => [operation | (yes << 16) | (no << 24), value])
  return new Uint8Array(new Uint32Array(words).buffer)
}
