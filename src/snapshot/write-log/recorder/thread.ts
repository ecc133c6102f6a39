// The thread that answers the kernel. It never returns to its event loop, so it takes its orders when the bell rings.

import { parentPort, receiveMessageOnPort, workerData } from 'node:worker_threads'
import { messageOf } from '../../../messages/index.ts'
import { Listener, requestOf, statOfProcess, tagOf } from '../../../process/seccomp/index.ts'
import { type Notice, type ThreadOrder, TRIAL_TAG } from '../protocol.ts'
import { Log } from './log.ts'
import { type Change, PendingChanges } from './pending.ts'
import { statsAt } from './save.ts'

/**
 * A call that follows a pause waits until every After that can be taken has been, since it may be how the command tells
 * someone else to go ahead. In a long burst of calls, that is done after letting the call go.
 */
const [PAUSE_MS, BURST_CALLS] = [1, 32]
const SET_ID_BITS = 0o6000

const logs = new Map<number, Log>()
/** The tag of each command of the open logs, by its process id. */
const launched = new Map<number, number>()
const pending = new PendingChanges()
let hasSeenTrial = false
const tell = (notice: Notice | { type: 'tried' }): void => parentPort?.postMessage(notice)

parentPort?.once('message', (fd: number) => serve(new Listener(fd, workerData)))

function serve(listener: Listener): never {
  let [lastCallAt, burst] = [0, 0]
  for (;;) {
    const event = listener.wait(pending.timeoutMs(performance.now()))
    const now = performance.now()
    if (event === 'bell') takeOrders()
    if (event === 'call') {
      burst = now - lastCallAt > PAUSE_MS ? 0 : burst + 1
      pending.add(listener.thread, listener.number, begin(listener, now), now, burst >= BURST_CALLS)
      if (burst < BURST_CALLS) pending.review(now, true, listener.thread)
      // The command may get the processor at once, and all of its pause may pass before this thread runs again.
      lastCallAt = performance.now()
      listener.release()
      // Only now is it known that this kernel can let a call go on.
      if (hasSeenTrial) tell({ type: 'tried' })
      hasSeenTrial = false
    }
    pending.review(now, false)
    if (event === 'nothing') for (const { journal } of logs.values()) journal.flush()
  }
}

function begin(call: Listener, now: number): Change[] {
  const { thread } = call
  const tag = tagOf(thread, tagOfChild)
  if (tag !== undefined && !logs.has(tag)) takeOrders()
  const log = tag === undefined ? undefined : logs.get(tag)
  try {
    const request = requestOf(call, now)
    if (!request || !call.isHeld) return []
    if (request.action === 'exec') {
      const isSetId = tag !== undefined && (statsAt(request.path)?.mode ?? 0) & SET_ID_BITS
      if (isSetId) tell({ type: 'unprivileged', tag, program: request.path })
      return []
    }
    if (tag === undefined) throw new Error('there is no telling which command started it')
    hasSeenTrial ||= tag === TRIAL_TAG
    return log?.begin(request, thread, now) ?? []
  } catch (error) {
    if (tag === TRIAL_TAG) throw error
    if (!call.isHeld) return []
    const program = statOfProcess(thread)?.name ?? 'a program'
    const message = `The write log could not follow ${program}, as ${messageOf(error)}. Its changes may be missing.`
    for (const { journal } of tag === undefined ? logs.values() : log ? [log] : [])
      journal.miss({ reason: 'unreadable', message }, false)
    return []
  }
}

/** For a command, or an orphan of one, that has lost its tag. */
function tagOfChild(pid: number): number | undefined {
  takeOrders()
  return launched.get(pid) ?? (logs.size === 1 ? [...logs.keys()][0] : undefined)
}

function takeOrders(): void {
  for (let next = receive(); next; next = receive()) {
    const now = performance.now()
    if (next.type === 'open') logs.set(next.tag, new Log(next.settings))
    if (next.type === 'launched') launched.set(next.pid, next.tag)
    if (next.type === 'open' || next.type === 'launched') continue
    pending.review(now, true)
    if (next.type === 'cut') {
      const value = logs.get(next.tag)?.cut(now, pending) ?? { segments: 0, missed: [] }
      tell({ type: 'answer', ticket: next.ticket, value })
    } else if (next.type === 'close') {
      logs.get(next.tag)?.cut(now)
      logs.delete(next.tag)
      for (const [pid, tag] of launched) if (tag === next.tag) launched.delete(pid)
    } else {
      for (const log of logs.values()) log.cut(now, next.type === 'cut-all' ? pending : undefined)
      if (next.type === 'finish') process.exit(0)
    }
  }
}

function receive(): ThreadOrder | undefined {
  return parentPort ? receiveMessageOnPort(parentPort)?.message : undefined
}
