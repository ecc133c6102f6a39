// The recorder's process. Its main thread is filtered, and starts the commands, which inherit the filter. It writes no file
// itself. Another thread, which is not filtered, saves what each held call is about to change.

import { type ChildProcess, spawn } from 'node:child_process'
import { closeSync } from 'node:fs'
import { Worker } from 'node:worker_threads'
import { messageOf } from '../../../messages/index.ts'
import {
  adoptOrphans,
  createBell,
  createPipe,
  installFilter,
  killChildren,
  reapOrphans,
  ring,
  statOfProcess,
  tagChildren,
} from '../../../process/seccomp/index.ts'
import { THREAD_HEAP } from '../../thread-heap.ts'
import { CUT_SIGNAL } from '../format.ts'
import { type Launch, type Notice, type Order, type ThreadOrder, TRIAL_TAG, WITH_TERMINAL } from '../protocol.ts'

const withTerminal = process.argv.includes(WITH_TERMINAL)
const children = new Set<number>()
const bell = createBell()
// It must start before the filter is installed, or it would wait for itself.
const thread = new Worker(new URL('./thread.js', import.meta.url), {
  workerData: bell,
  // It keeps little alive, so the least room for new objects is enough.
  resourceLimits: { ...THREAD_HEAP, maxYoungGenerationSizeMb: 3 },
  stdout: true,
  stderr: true,
  trackUnmanagedFds: false,
})

try {
  start()
} catch (error) {
  fail(error)
}

function start(): void {
  const { listener, blocksPrivileges } = installFilter()
  adoptOrphans()
  thread.postMessage(listener)
  thread.on('message', (notice: Notice | { type: 'tried' }) =>
    tell(notice.type === 'tried' ? { type: 'ready', blocksPrivileges } : notice),
  )
  thread.on('error', fail).on('exit', (code) => code === 0 && exit())
  process.on('message', obey).on('disconnect', reap).on('SIGCHLD', reap)
  process.on(CUT_SIGNAL, () => order({ type: 'cut-all' }))
  // The first four are meant for the commands. SIGIO says that someone has opened a file on which a lease is held.
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGIO']) process.on(signal, () => {})
  // While the program on the terminal is suspended, its log is still read, and it can still be stopped.
  if (withTerminal) for (const signal of ['SIGTSTP', 'SIGTTIN', 'SIGTTOU', 'SIGUSR1']) process.on(signal, () => {})
  // Nothing may stay on the terminal once Belay has gone, not even a process that has cleared its markers.
  if (withTerminal) process.on('disconnect', () => setTimeout(() => setInterval(killChildren, 50), 1_000))
  tagChildren(TRIAL_TAG)
  follow(spawn('/bin/sh', ['-c', ': > /dev/null'], { stdio: [0, 1, 2] }).on('error', fail))
  reap()
}

function obey(message: Order): void {
  if (message.type === 'took-output') closeSync(message.fd)
  else if (message.type !== 'launch') order(message)
  else {
    const { ticket, tag } = message
    const refuse = (error: unknown): void =>
      tell({ type: 'refusal', ticket, code: (error as NodeJS.ErrnoException).code, message: messageOf(error) })
    try {
      launch(ticket, tag, message.launch).on('error', refuse)
    } catch (error) {
      refuse(error)
    }
  }
}

function launch(ticket: number, tag: number, { command, args, cwd, env, umask }: Launch): ChildProcess {
  const pipe = withTerminal ? undefined : createPipe()
  const ownUmask = process.umask(umask)
  let child: ChildProcess | undefined
  try {
    tagChildren(tag)
    const stdio = pipe ? ['ignore' as const, pipe.writer, pipe.writer] : [0, 1, 2]
    child = follow(spawn(command, args, { cwd, env, stdio, detached: !withTerminal }))
    const { pid } = child
    if (pid === undefined) return child
    // The thread looks for this when it needs it, so the bell is not rung.
    thread.postMessage({ type: 'launched', pid, tag } satisfies ThreadOrder)
    tell({
      type: 'answer',
      ticket,
      value: { pid, startedAt: statOfProcess(pid)?.startedAt ?? 0, output: pipe?.reader },
    })
    return child.on('exit', (exitCode, signal) => tell({ type: 'exit', ticket, exitCode, signal }))
  } finally {
    process.umask(ownUmask)
    if (pipe) closeSync(pipe.writer)
    if (pipe && child?.pid === undefined) closeSync(pipe.reader)
  }
}

function follow(child: ChildProcess): ChildProcess {
  const { pid } = child
  if (pid === undefined) return child
  children.add(pid)
  return child.on('exit', () => {
    children.delete(pid)
    reap()
  })
}

/** A filtered process can change no file once the recorder has gone, so the recorder outlives Belay until the last has. */
function reap(): void {
  const hasChildren = reapOrphans((pid) => children.has(pid))
  if (!hasChildren && !process.connected) order({ type: 'finish' })
}

function order(message: ThreadOrder): void {
  thread.postMessage(message)
  ring(bell)
}

function tell(notice: Notice, then: () => void = () => {}): void {
  // The callback takes the error if Belay has gone.
  process.send?.(notice, undefined, undefined, then)
}

/** Node puts back the terminal's settings as it exits, though the shell may have set its own by now. */
function exit(): never {
  if (withTerminal) for (const fd of [0, 1, 2]) closeSync(fd)
  process.exit(0)
}

/** It kills itself, as an ordinary exit would wait for the other thread. */
function fail(error: unknown): void {
  tell({ type: 'failed', reason: messageOf(error) }, () => process.kill(process.pid, 'SIGKILL'))
}
