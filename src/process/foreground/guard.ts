// The watchdog finds a process that leads no group by its marker alone, which may be cleared and needs /proc.
import { spawn } from 'node:child_process'
import { HAS_TABLE } from '../table.ts'
import { sendSignal } from './job.ts'

/** Reads a process id, and kills that process if the input ends before another line. It leaves a second for SIGTERM. */
const SCRIPT = `
read -r pid || exit
read -r _ && exit
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$pid" || exit; sleep 0.1; done
kill -KILL "$pid"
`

/**
 * Starts a process, and makes sure that it ends if `signal` fires or Belay dies. The guard starts first, so that the
 * process is unguarded only until its id has been written.
 */
export async function startGuarded<T extends { pid: number; ended: Promise<unknown> }>(
  start: () => Promise<T>,
  signal: AbortSignal,
): Promise<T> {
  const guard = spawn('/bin/sh', ['-c', SCRIPT, 'belay-guard'], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  })
  guard.on('error', () => {}).unref()
  const input = guard.stdin?.on('error', () => {})
  const started = await start().catch((error: unknown) => {
    input?.end()
    throw error
  })
  input?.write(`${started.pid}\n`)

  const force = (): void => {
    // With /proc, the process gets its SIGTERM with its tree, and many programs skip their cleanup on a second.
    if (!HAS_TABLE) sendSignal(started.pid, 'SIGTERM')
    input?.end()
  }
  const dismiss = (): void => {
    signal.removeEventListener('abort', force)
    if (!signal.aborted) input?.end('\n')
  }
  if (signal.aborted) force()
  else signal.addEventListener('abort', force, { once: true })
  started.ended.then(dismiss, dismiss)
  return started
}
