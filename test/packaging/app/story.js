// A turn, a stop and an undo. `session` has the methods of a `Session` that they need.
import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

const TURN = [
  { name: 'read', args: { path: 'notes.txt' } },
  { name: 'edit', args: { path: 'notes.txt', oldText: 'old', newText: 'new' } },
  { name: 'shell', args: { command: 'echo made > made.txt; echo said > /dev/stderr' } },
  { name: 'grep', args: { pattern: 'new' } },
  { name: 'shell', args: { command: 'ps -o args= -p $PPID' } },
]

/** It says the id of a process that it has started, and then waits for that. */
export const HOLD = [{ name: 'shell', args: { command: 'echo held > held.txt; sleep 600 & echo $!; wait' } }]

export const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync('ps', ['-o', 'stat=', '-p', `${pid}`]).stdout.toString())

export async function heldProcess(run) {
  for await (const event of run) if (event.type === 'tool-update') return Number.parseInt(event.progress, 10)
}

export async function story(session, worktree) {
  const files = () =>
    Object.fromEntries(readdirSync(worktree).map((name) => [name, readFileSync(join(worktree, name), 'utf8')]))

  const first = await session.prompt(JSON.stringify(TURN))
  const { status, messages } = await first.result
  const calls = messages.flatMap(({ parts }) => parts.filter(({ type }) => type === 'tool'))
  const [, , said, found, parent] = calls.map(({ content }) => content)
  const turn = { status, said, found, files: files() }

  const second = await session.prompt(JSON.stringify(HOLD))
  const pid = await heldProcess(second)
  const ranBefore = isRunning(pid)
  await session.stop('force')
  const stop = { status: (await second.result).status, ranBefore, runsAfter: isRunning(pid), files: files() }

  await session.revert({ messageId: first.messageId })
  // Only the recorder starts a command under the write log.
  return { turn, stop, undo: files(), recording: `${parent}`.includes('recorder/main.js') ? 'log' : 'compare' }
}
