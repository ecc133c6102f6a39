// When its input is empty, Vim reads its keys from standard error, which it takes for the terminal. In a command,
// that is the writing end of a pipe, where it would wait for ever.
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs'
import { HAS_TABLE, statOf } from './table.ts'

const VIM = /^(r?vim?|r?view|vimdiff|ex|editor)(\.\w+)?$/
const CHECK_MS = 1_500

/** Ends each editor at or below `pid` that waits for keys, and reports its name. Returns a function that stops watching. */
export function endStuckEditors(pid: number, onEnded: (name: string) => void): () => void {
  const timer = HAS_TABLE ? setInterval(check, CHECK_MS, pid, onEnded) : undefined
  return () => clearInterval(timer)
}

/** Follows the lists of children, so that its cost does not grow with the machine's other processes. */
function check(root: number, onEnded: (name: string) => void): void {
  const pids = new Set([root])
  for (const pid of pids) {
    try {
      const name = statOf(pid)?.name ?? ''
      if (VIM.test(name) && readsOwnErrors(pid) && process.kill(pid, 'SIGTERM')) onEnded(name)
      for (const thread of readdirSync(`/proc/${pid}/task`)) {
        const children = readFileSync(`/proc/${pid}/task/${thread}/children`, 'latin1')
        for (const child of children.match(/\d+/g) ?? []) pids.add(Number(child))
      }
    } catch {
      // It has ended, or is another user's.
    }
  }
}

/** An editor on a terminal has the same file for both too, but a script may be typing there. */
function readsOwnErrors(pid: number): boolean {
  const input = readlinkSync(`/proc/${pid}/fd/0`)
  return input === readlinkSync(`/proc/${pid}/fd/2`) && statSync(`/proc/${pid}/fd/0`).isFIFO()
}
