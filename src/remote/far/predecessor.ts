// A link that has gone silent may leave its far end running, with commands and with requests that are still on their
// way. So the next connection of the same client ends that process first. No late request can run after that.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { BelayError } from '../../messages/index.ts'
import { isRunning, killProcessesOf, markerOf, type ProcessIdentity, thisProcess } from '../../process/index.ts'
import type { Hello } from '../protocol.ts'

/** The old process may be in the middle of an undo, which it finishes. */
const EXIT_MS = 20_000
const KILL_GRACE_MS = 1_000
const POLL_MS = 10

/** Makes this process the client's only one. The result gives that up. */
export async function replacePredecessor(dataDir: string, { client, attempt }: Hello): Promise<() => void> {
  const file = join(linksIn(dataDir), markerOf(client))
  const old = readIfThere<ProcessIdentity & { attempt: number }>(file)
  if (old && old.attempt > attempt) throw new BelayError('unsupported', 'A later connection has replaced this one.')
  if (old && isAlive(old)) {
    // A process that has been suspended takes no other signal until it runs again.
    signal(old, 'SIGTERM', 'SIGCONT')
    if (!(await exits(old, EXIT_MS))) signal(old, 'SIGKILL')
  }
  if (old) await killProcessesOf(client, KILL_GRACE_MS)
  writeFileSync(file, JSON.stringify({ ...thisProcess(), attempt }))
  // Every command inherits the marker, so that a successor finds them even if this process is killed.
  process.env[markerOf(client)] = '1'
  return () => rmSync(file, { force: true })
}

/** When this data folder first served a link. What a session began before that was kept in a folder that is gone. */
export function firstUseOf(dataDir: string): number {
  const file = join(linksIn(dataDir), 'first-use')
  const known = readIfThere<number>(file)
  if (known === undefined) writeFileSync(file, JSON.stringify(Date.now()))
  return known ?? firstUseOf(dataDir)
}

/** Waits up to `ms` for another process to end, or for `isDone`. */
export async function exits(other: ProcessIdentity, ms: number, isDone = (): boolean => false): Promise<boolean> {
  for (let left = ms; left > 0 && isAlive(other) && !isDone(); left -= POLL_MS) await sleep(POLL_MS)
  return !isAlive(other)
}

export function readIfThere<Value>(file: string): Value | undefined {
  try {
    return JSON.parse(readFileSync(file, 'utf8'))
  } catch (error) {
    // A power cut can leave a file empty.
    if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === 'ENOENT') return undefined
    throw error
  }
}

function linksIn(dataDir: string): string {
  const folder = join(dataDir, 'links')
  mkdirSync(folder, { recursive: true, mode: 0o700 })
  return folder
}

function isAlive({ host, pid, startedAt }: ProcessIdentity): boolean {
  return host === thisProcess().host && pid !== process.pid && isRunning(pid, startedAt)
}

function signal(other: ProcessIdentity, ...signals: NodeJS.Signals[]): void {
  try {
    for (const name of signals) process.kill(other.pid, name)
  } catch {
    // It has just ended.
  }
}
