// The system calls that namespaces and read-only mounts leave open, as a seccomp program for bubblewrap.

import { bpf } from '../../../process/index.ts'
import { unavailable } from '../programs.ts'

const [INET, INET6, NETLINK] = [2, 10, 16]
const [STREAM, SEQPACKET, TYPE_BITS] = [1, 5, 0xf]
/** From `open_tree` to `fspick`, `mount_setattr` and `open_tree_attr`. */
const NEW_MOUNT_CALLS = [428, 429, 430, 431, 432, 433, 442, 467]

/** `mounts` are `mount`, `umount2` and `pivot_root`. `keys` reach the kernel's keyrings. */
const CALLS = {
  x64: { socket: 41, socketpair: 53, mounts: [165, 166, 155], keys: [248, 249, 250] },
  arm64: { socket: 198, socketpair: 199, mounts: [40, 39, 41], keys: [217, 218, 219] },
}

export function seccompFilter(): Uint8Array {
  const { arch } = process
  if (arch !== 'x64' && arch !== 'arm64') throw unavailable(`It needs an x64 or arm64 processor, not ${arch}.`)
  const { socket, socketpair, mounts, keys } = CALLS[arch]
  const { when, loadArgument, mask, ALLOW, REFUSE, NOT_IMPLEMENTED } = bpf
  const only = (...values: number[]): bpf.Instruction[] => [...values.flatMap((value) => when(value, ALLOW)), REFUSE]
  const program = bpf.encode([
    ...bpf.loadNumber(bpf.ARCHITECTURES[arch], NOT_IMPLEMENTED),
    // A read-only mount does not keep a program from connecting to a Unix socket on it, such as Docker's.
    ...when(socket, loadArgument(0), ...only(INET, INET6, NETLINK)),
    // One end of a pair of datagram sockets can still send to any address.
    ...when(socketpair, loadArgument(1), mask(TYPE_BITS), ...only(STREAM, SEQPACKET)),
    // A ring can make sockets with no system call.
    ...when(bpf.IO_URING_SETUP, NOT_IMPLEMENTED),
    ...[...mounts, ...NEW_MOUNT_CALLS, ...keys].flatMap((number) => when(number, REFUSE)),
    ALLOW,
  ])
  return new Uint8Array(program.buffer)
}
