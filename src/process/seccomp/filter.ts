import { constants } from 'node:fs'
import * as bpf from '../bpf.ts'
import { addressOf, lastError, libc } from './libc.ts'
import { type Abi, abiOf } from './syscalls.ts'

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
  const code = bpf.encode(instructions)
  const program = new BigUint64Array([BigInt(instructions.length), addressOf(code)])
  // Before Linux 5.19, a signal can interrupt a call that is being held.
  for (const flags of [NEW_LISTENER | WAIT_KILLABLE, NEW_LISTENER]) {
    const listener = libc.seccomp(abi.seccomp, SET_MODE_FILTER, flags | SPEC_ALLOW, program)
    if (listener >= 0) return listener
    if (lastError() !== 'EINVAL') break
  }
  return lastError()
}

function programOf({ architecture, calls }: Abi, watchesExec: boolean): bpf.Instruction[] {
  const { when, whenAnyBit, loadArgument, ALLOW, NOTIFY, NOT_IMPLEMENTED } = bpf
  const checks = [...calls].flatMap(([number, { action, openFlags }]) => {
    if (action === 'exec' && !watchesExec) return []
    if (openFlags === undefined) return when(number, NOTIFY)
    return when(number, loadArgument(openFlags), ...whenAnyBit(WRITE_FLAGS, NOTIFY), ALLOW)
  })
  return [
    ...bpf.loadNumber(architecture, NOTIFY),
    ...checks,
    // A ring would open and rename files with no system call. Programs fall back to ordinary calls.
    ...when(bpf.IO_URING_SETUP, NOT_IMPLEMENTED),
    ALLOW,
  ]
}
