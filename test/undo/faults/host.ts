// Starts host.mjs, and gives it orders.
import { execFileSync, fork } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { NODE_FLAGS } from '../../support/node.ts'
import { scratchDir } from '../../support/scratch.ts'

/** The user `nobody`, if the tests run as root. Root may write anywhere, so it would never meet a read-only folder. */
export const USER = process.getuid?.() === 0 ? 65534 : undefined

export interface Fault {
  /** `ENOSPC` and `EACCES` strike once. A full disk fails every later operation too, until it is freed. */
  kind: 'ENOSPC' | 'EACCES' | 'kill' | 'full disk'
  at: number
  /** A regular expression. Operations that do not match it are not counted, and never fail. */
  only?: string
}

/** Gives a folder and all in it to the user whom the host runs as. */
export function giveToUser(folder: string): void {
  if (USER) execFileSync('chown', ['-hR', `${USER}:${USER}`, folder])
}

/** Returns a function that starts a host on `dataDir`. An order to a host that has died rejects with the code `killed`. */
export function hostsOn(dataDir: string, { sandbox = false, user = USER } = {}) {
  const folder = join(readableCheckout(), 'test/undo/faults')
  const env = {
    PATH: process.env.PATH,
    HOME: dirname(dataDir),
    NODE_OPTIONS: `--require ${JSON.stringify(join(folder, 'inject.cjs'))}`,
    NODE_NO_WARNINGS: '1',
  }
  return async () => {
    const settings = JSON.stringify({ dataDir, user, sandbox })
    const child = fork(join(folder, 'host.mjs'), [settings], { env, execArgv: NODE_FLAGS, cwd: '/' })
    const ended = once(child, 'exit').then(([, signal]) => [
      { error: { code: signal === 'SIGKILL' ? 'killed' : 'ended' } },
    ])
    async function stop() {
      child.kill('SIGKILL')
      await ended
    }
    onTestFinished(stop)
    async function reply() {
      const [{ value, error }] = await Promise.race([once(child, 'message'), ended])
      if (error) throw Object.assign(new Error(error.message ?? error.code), { code: error.code })
      return value
    }
    function order(...words) {
      child.send(words)
      return reply()
    }
    await reply()
    return {
      order,
      stop,
      arm: (fault?: Fault) => order('arm', fault ?? {}),
      operations: (): Promise<string[]> => order('operations'),
      runtime: (method, ...args) => order('runtime', method, ...args),
      /** Calls a method of the session `s`. */
      session: (method, ...args) => order('session', 's', method, ...args),
    }
  }
}

/** This checkout, or a copy of it if it lies where other users cannot go, such as in root's home. */
function readableCheckout(): string {
  const isOpen = (path: string): boolean =>
    (statSync(path).mode & 0o005) === 0o005 && (path === '/' || isOpen(dirname(path)))
  if (!USER || isOpen(process.cwd())) return process.cwd()
  const copy = scratchDir()
  chmodSync(copy, 0o755)
  const parts = 'package.json dist node_modules test/undo/faults'
  execFileSync('sh', ['-c', `cp -al --parents ${parts} "$0" 2>/dev/null || cp -af --parents ${parts} "$0"`, copy])
  return copy
}

/** Whether to inject a fault at every operation. Otherwise a fixed spread of them is taken, to keep `npm test` quick. */
export const IS_EXHAUSTIVE = Boolean(process.env.BELAY_ALL_FAULTS)

/** All of `items`, or `count` that lie evenly apart. Different `shift`s, from 0 to 1, choose different ones. */
export function spread<T>(items: T[], count: number, shift = 0.5): T[] {
  if (IS_EXHAUSTIVE || items.length <= count) return items
  return Array.from({ length: count }, (_, n) => items[Math.floor(((n + shift) * items.length) / count)])
}
