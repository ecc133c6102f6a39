import { readFileSync } from 'node:fs'

/** How far the kernel has got in assigning pids. It counts upwards, and wraps around at its limit. */
interface PidCursor {
  lastPid: number
  forks: number
}

/** This many forks cannot wrap all the way around, since there are at least 32,768 pids by default. */
const FEW_FORKS = 2_000

/** When each process started, kept between scans so that a scan need not open the files of older ones. */
export class StartTimes {
  #byPid = new Map<number, number>()
  #cursor: PidCursor | undefined

  /** Forgets every pid that is gone or may have been reused. Read `cursor` after listing `pids`. */
  refresh(pids: readonly number[], cursor: PidCursor | undefined): void {
    const [before, known] = [this.#cursor, this.#byPid]
    this.#cursor = cursor
    this.#byPid = new Map()
    if (!before || !cursor || cursor.forks - before.forks > FEW_FORKS) return
    const [from, to] = [before.lastPid, cursor.lastPid]
    for (const pid of pids) {
      const handedOut = from <= to ? from < pid && pid <= to : from < pid || pid <= to
      const startedAt = known.get(pid)
      if (startedAt !== undefined && !handedOut) this.#byPid.set(pid, startedAt)
    }
  }

  note(pid: number, startedAt: number): void {
    this.#byPid.set(pid, startedAt)
  }

  isOlder(pid: number, than: number): boolean {
    return (this.#byPid.get(pid) ?? than) < than
  }
}

/** Undefined where the kernel does not tell. */
export function pidCursor(): PidCursor | undefined {
  try {
    const lastPid = Number(readFileSync('/proc/sys/kernel/ns_last_pid', 'latin1'))
    const forks = Number(/^processes (\d+)/m.exec(readFileSync('/proc/stat', 'latin1'))?.[1])
    return lastPid > 0 && forks > 0 ? { lastPid, forks } : undefined
  } catch {
    return undefined
  }
}
