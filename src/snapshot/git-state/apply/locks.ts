// Git's lock files: whoever creates `<file>.lock` may replace `<file>`. Belay's hold a line that names their maker, so
// that a later call can tell what a crash left from the lock of a running command.
import { spawnSync } from 'node:child_process'
import { linkSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { BelayError } from '../../../messages/index.ts'
import { codeOf, ifPresent } from '../../errors.ts'
import { statOf } from '../../files.ts'
import { isLeftOver } from '../../repository/claims.ts'

const MARK = 'belay-lock '
const WAIT_MS = 1_000
/** Tools that are built on a git library hold a lock only for moments. */
const STALE_WITHOUT_GIT_MS = 10_000

export function lockText(maker: string): Buffer {
  return Buffer.from(MARK + maker)
}

/** Whether the maker of a lock or temporary folder is done with it. A thread makes only one call at a time. */
export function isAbandoned(maker: string, threadId: string): boolean {
  return maker.endsWith(`_${threadId}`) || isLeftOver(maker)
}

export function removeIfAbandoned(lock: string, threadId: string): void {
  const stats = statOf(lock)
  const text = stats?.isFile() && stats.size < 512 ? ifPresent(() => readFileSync(lock, 'utf8')) : undefined
  if (text?.startsWith(MARK) && isAbandoned(text.slice(MARK.length), threadId)) rmSync(lock, { force: true })
}

/** Takes a lock by linking it to `marker`, so that it never exists without the line that names its maker. */
export function takeLock(lock: string, marker: string): void {
  waitUntilFree(lock)
  try {
    linkSync(marker, lock)
  } catch (error) {
    if (codeOf(error) === 'EEXIST') throw busyError(lock)
    // Some file systems have no hard links.
    if (!['EPERM', 'ENOTSUP', 'EXDEV', 'ENOSYS'].includes(codeOf(error) ?? '')) throw error
    writeFileSync(lock, readFileSync(marker), { flag: 'wx' })
  }
}

/**
 * Waits briefly for someone else's lock, and removes it if its maker must be gone. Age alone proves nothing, since
 * `git commit` keeps its new index in the lock for as long as its editor is open.
 */
export function waitUntilFree(lock: string): void {
  const deadline = Date.now() + WAIT_MS
  for (let stats = statOf(lock); stats; stats = statOf(lock)) {
    const age = Date.now() - stats.mtimeMs
    const isLate = Date.now() > deadline
    if (isLate && age > STALE_WITHOUT_GIT_MS && !gitHasRunFor(age)) rmSync(lock, { force: true })
    else if (isLate) throw busyError(lock)
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
  }
}

/** Whether some git process is old enough to have made a lock. If that cannot be told, the answer is yes. */
function gitHasRunFor(ms: number): boolean {
  const { status, stdout } = spawnSync('ps', ['-A', '-o', 'etime=', '-o', 'comm='], {
    encoding: 'utf8',
    timeout: 10_000,
    killSignal: 'SIGKILL',
  })
  if (status !== 0) return true
  const processes = stdout.matchAll(/^ *(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+) +(?:.*\/)?git(?:-.*)?$/gm)
  return [...processes].some(([, days = 0, hours = 0, minutes, seconds]) => {
    const elapsed = ((Number(days) * 24 + Number(hours)) * 60 + Number(minutes)) * 60 + Number(seconds)
    return (elapsed + 2) * 1000 >= ms
  })
}

function busyError(lock: string): BelayError {
  const advice = 'Let that command finish, or delete the file if none is running, and try again.'
  return new BelayError('git-busy', `Another git command holds ${lock}. ${advice}`)
}
