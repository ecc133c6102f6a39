// The logs that are open in this process. They share one recorder, which starts with the first and then stays.

import { homedir, tmpdir } from 'node:os'
import { isAbsolute } from 'node:path'
import { messageOf, newId } from '../../messages/index.ts'
import { launchers } from '../../process/index.ts'
import type { SnapshotTarget } from '../port.ts'
import type { WorktreeSettings } from '../scan/worktree.ts'
import type { LogOptions, OpenedLog } from '../undo-port.ts'
import type { Cut } from './protocol.ts'
import { RecorderProcess } from './recorder-process.ts'

/** The variables that name a temporary folder or a cache. */
const SCRATCH_VARIABLES = ['XDG_CACHE_HOME', 'XDG_RUNTIME_DIR', 'npm_config_cache', 'GOCACHE', 'GOMODCACHE']
/** After a recorder could not start, no other is tried for this long. */
const RETRY_MS = 60_000
const LAST_WRITES_MS = 5_000

interface OpenLog {
  recorder: RecorderProcess
  tag: number
  /** How many of its commands are running. */
  commands: number
  isClosing: boolean
}

const logs = new Map<string, OpenLog>()
let shared: { recorder: RecorderProcess; user: string; retryAt: number } | undefined

export async function openLog(
  target: SnapshotTarget,
  settings: WorktreeSettings,
  options: LogOptions,
): Promise<OpenedLog> {
  const { terminal = false, leaveOut = [] } = options
  try {
    const recorder = recorderFor(terminal)
    const { blocksPrivileges } = await recorder.ready
    const id = options.id ?? newId('log')
    const scratch = [tmpdir(), ...SCRATCH_VARIABLES.map((name) => process.env[name] ?? '')].filter(isAbsolute)
    const tag = recorder.open({ ...settings, id, target, leaveOut: [...leaveOut], home: homedir(), scratch })
    const log: OpenLog = { recorder, tag, commands: 0, isClosing: false }
    logs.set(id, log)
    launchers.set(id, async (...args) => {
      const launching = recorder.launch(tag, ...args)
      log.commands++
      void launching
        .then(({ exited }) => exited)
        .catch(() => {})
        .then(() => endCommand(id, log))
      return launching
    })
    return { position: { id, segment: 0, since: Date.now() }, blocksPrivileges }
  } catch (error) {
    return { unavailable: messageOf(error) }
  }
}

/** Why there can be no write log here, if there cannot. */
export async function whyNoLog(): Promise<string | undefined> {
  try {
    return void (await recorderFor(false).ready)
  } catch (error) {
    return messageOf(error)
  }
}

/** Has the recorder close the log's segment. Gives nothing for a log of another process, or whose recorder has died. */
export async function cutLog(id: string): Promise<Cut | undefined> {
  const log = logs.get(id)
  return log?.recorder.cut(log.tag).catch(() => undefined)
}

export function isRecording(id: string): boolean {
  return logs.get(id)?.recorder.isAlive ?? false
}

/** No command can start under the log any more. It goes on recording until those that are running have ended. */
export function closeLog(id: string): void {
  const log = logs.get(id)
  launchers.delete(id)
  if (!log) return
  log.isClosing = true
  if (log.commands > 0) return
  logs.delete(id)
  log.recorder.close(log.tag)
  if (log.recorder !== shared?.recorder && ![...logs.values()].some(({ recorder }) => recorder === log.recorder))
    log.recorder.release()
}

/** What the command left running is still being killed, and may write as it dies. So the log is closed a little later. */
function endCommand(id: string, log: OpenLog): void {
  if (!log.isClosing) log.commands--
  else setTimeout(() => --log.commands === 0 && closeLog(id), LAST_WRITES_MS).unref()
}

function recorderFor(terminal: boolean): RecorderProcess {
  if (process.platform !== 'linux') throw new Error('it needs Linux')
  if (terminal) return new RecorderProcess(true)
  // Commands run as the recorder's user, so a process that has given up its privileges needs another.
  const user = JSON.stringify([process.geteuid?.(), process.getegid?.(), process.getgroups?.()])
  if (shared?.user !== user || (!shared.recorder.isAlive && Date.now() >= shared.retryAt)) {
    const fresh = { recorder: new RecorderProcess(false), user, retryAt: Date.now() + RETRY_MS }
    fresh.recorder.ready.then(
      () => Object.assign(fresh, { retryAt: 0 }),
      () => {},
    )
    shared = fresh
  }
  return shared.recorder
}
