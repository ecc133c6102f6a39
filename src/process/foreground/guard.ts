// The watchdog finds a process that leads no group by its marker alone, which may be cleared and needs /proc.
import { spawn } from 'node:child_process'
import { HAS_TABLE } from '../table.ts'
import { sendSignal } from './job.ts'

/** Waits for a line, and kills the process if the input ends first. It leaves a second for SIGTERM to work. */
const SCRIPT = `
read -r _ && exit
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$1" || exit; sleep 0.1; done
kill -KILL "$1"
`

/** Makes sure that the process ends if `signal` fires or Belay dies. Call the result once it has exited. */
export function guardProcess(pid: number, signal: AbortSignal): () => void {
  const guard = spawn('/bin/sh', ['-c', SCRIPT, 'belay-guard', String(pid)], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  guard.on('error', () => {}).unref()
  guard.stdin?.on('error', () => {})
  const force = (): void => {
    // With /proc, the process gets its SIGTERM with its tree, and many programs skip their cleanup on a second.
    if (!HAS_TABLE) sendSignal(pid, 'SIGTERM')
    guard.stdin?.end()
  }
  if (signal.aborted) force()
  else signal.addEventListener('abort', force, { once: true })
  return () => {
    signal.removeEventListener('abort', force)
    if (!signal.aborted) guard.stdin?.end('\n')
  }
}
