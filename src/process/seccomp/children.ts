// What a process needs in order to be the ancestor of every logged command. Under Yama, as on Ubuntu, only an ancestor
// may read another process's memory.

import { readFileSync } from 'node:fs'
import { lastError, libc, O_CLOEXEC } from './libc.ts'

const PR_SET_CHILD_SUBREAPER = 36
const [P_ALL, P_PID] = [0, 1]
const [WNOHANG, WEXITED, WNOWAIT, WNOTHREAD] = [1, 4, 0x1000000, 0x20000000]

/** Makes this process the parent of its descendants' orphans, such as daemons. */
export function adoptOrphans(): void {
  libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

/**
 * Reaps the orphans that have ended. Returns whether this thread has any child left. It leaves Node's own children to
 * Node, those of other threads too, since Node would wait for ever for one that was taken from it.
 */
export function reapOrphans(isOwnChild: (pid: number) => boolean): boolean {
  const info = new Int32Array(32)
  while (libc.waitid(P_ALL, 0, info.fill(0), WEXITED | WNOHANG | WNOWAIT | WNOTHREAD) === 0) {
    const pid = info[4] ?? 0
    if (pid === 0 || isOwnChild(pid)) return true
    libc.waitid(P_PID, pid, info, WEXITED | WNOHANG)
  }
  return false
}

/** Kills this process's children. Theirs are then adopted, so repeating it ends every descendant. */
export function killChildren(): void {
  try {
    const pids = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').match(/\d+/g) ?? []
    for (const pid of pids) process.kill(Number(pid), 'SIGKILL')
  } catch {
    // Some kernels are built without that file.
  }
}

/** Node's own pipes are sockets, which Linux cannot open by name, so `echo > /dev/stderr` would fail on them. */
export function createPipe(): { reader: number; writer: number } {
  const fds = new Int32Array(2)
  if (libc.pipe2(fds, O_CLOEXEC) < 0) throw new Error(`No pipe could be made (${lastError()}).`)
  const [reader = -1, writer = -1] = fds
  return { reader, writer }
}
