import { constants } from 'node:fs'
import { constants as system } from 'node:os'
import { addressOf, lastError, libc } from './libc.ts'
import { type Abi, abiOf, FIRST_X32_CALL, IO_URING_SETUP } from './syscalls.ts'

/** One instruction of classic BPF. A jump skips `yes` or `no` instructions. */
type Instruction = [operation: number, yes: number, no: number, value: number]

const [LOAD, EQUALS, AT_LEAST, HAS_BITS, RETURN] = [0x20, 0x15, 0x35, 0x45, 0x06]
const NOTIFY: Instruction = [RETURN, 0, 0, 0x7fc00000]
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000]
const NOT_IMPLEMENTED: Instruction = [RETURN, 0, 0, 0x50000 | system.errno.ENOSYS]
/** Offsets in `struct seccomp_data`. */
const [NUMBER, ARCHITECTURE, ARGUMENTS] = [0, 4, 16]

const [SET_MODE_FILTER, NEW_LISTENER, WAIT_KILLABLE] = [1, 8, 32]
/** Without it, some kernels take a filtered process for a sandboxed one, and slow it down with mitigations. */
const SPEC_ALLOW = 4
const PR_SET_NO_NEW_PRIVS = 38

export const WRITE_FLAGS: number = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC

const REASONS: Record<string, string> = {
  EBUSY: 'a parent process already listens to system calls, as under WSL2 with mirrored networking or inside Belay',
  EINVAL: 'this kernel has no seccomp user notification',
  ENOSYS: 'this kernel has no seccomp',
}

export interface Filter {
  /** The descriptor on which held calls arrive. */
  listener: number
  /** Whether set-uid programs gain nothing under it. That is the price of a filter without CAP_SYS_ADMIN. */
  blocksPrivileges: boolean
}

/** Filters the calling thread for good, and every process that it starts from now on. */
export function installFilter(): Filter {
  const abi = abiOf(process.arch)
  let listener = install(abi, false)
  const blocksPrivileges = listener === 'EACCES'
  if (blocksPrivileges) {
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    listener = install(abi, true)
  }
  if (typeof listener === 'string') throw new Error(REASONS[listener] ?? `seccomp failed with ${listener}`)
  return { listener, blocksPrivileges }
}

/** Returns the listener, or the name of the error. */
function install(abi: Abi, watchesExec: boolean): number | string {
  const instructions = programOf(abi, watchesExec)
  const code = new Uint32Array(instructions.flatMap(([op, yes, no, value]) => [op | (yes << 16) | (no << 24), value]))
  const program = new BigUint64Array([BigInt(instructions.length), addressOf(code)])
  // Before Linux 5.19, a signal can interrupt a call that is being held.
  for (const flags of [NEW_LISTENER | WAIT_KILLABLE, NEW_LISTENER]) {
    const listener = libc.seccomp(abi.seccomp, SET_MODE_FILTER, flags | SPEC_ALLOW, program)
    if (listener >= 0) return listener
    if (lastError() !== 'EINVAL') break
  }
  return lastError()
}

function programOf({ architecture, calls }: Abi, watchesExec: boolean): Instruction[] {
  const when = (number: number, body: Instruction[]): Instruction[] => [[EQUALS, 0, body.length, number], ...body]
  const checks = [...calls].flatMap(([number, { action, openFlags }]) => {
    if (action === 'exec' && !watchesExec) return []
    if (openFlags === undefined) return when(number, [NOTIFY])
    return when(number, [[LOAD, 0, 0, ARGUMENTS + 8 * openFlags], [HAS_BITS, 0, 1, WRITE_FLAGS], NOTIFY, ALLOW])
  })
  return [
    // Another ABI numbers its calls differently, so all of them are reported.
    [LOAD, 0, 0, ARCHITECTURE],
    [EQUALS, 1, 0, architecture],
    NOTIFY,
    [LOAD, 0, 0, NUMBER],
    [AT_LEAST, 0, 1, FIRST_X32_CALL],
    NOTIFY,
    ...checks,
    // A ring would open and rename files with no system call. Programs fall back to ordinary calls.
    ...when(IO_URING_SETUP, [NOT_IMPLEMENTED]),
    ALLOW,
  ]
}
