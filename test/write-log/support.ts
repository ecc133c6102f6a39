import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { callsOf } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { giveToUser, hostsOn, USER } from '../undo/faults/host.ts'
import { userDir } from '../undo/faults/project.ts'

export const CALLS_SOURCE = readFileSync(join(import.meta.dirname, 'fixtures/calls.c'), 'utf8')

/** Whether an ordinary user can run the script here. */
export function works(script: string): boolean {
  const options = { cwd: '/', env: { PATH: process.env.PATH }, uid: USER, gid: USER, stdio: 'ignore' } as const
  return spawnSync('sh', ['-ec', script], options).status === 0
}

export const HAS_COMPILER = works('test -f "$(cc -print-file-name=libc.a)"')

export const patchesOf = (messages) => messages.flatMap(({ parts }) => parts.filter(({ type }) => type === 'patch'))

/** How each call was recorded. */
export const waysOf = (messages) => patchesOf(messages).flatMap(({ how }) => how ?? [])

/** What the model got for the last call. */
export const outputOf = (messages): string => callsOf(messages).at(-1).content

/**
 * A place in a command at which it waits for the test. The recorder takes every After that it can before it lets a call
 * go that follows a pause, so by `reached` it has those of all the files that the command has closed.
 */
export function gate() {
  const folder = scratchDir()
  const [reached, open] = [join(folder, 'reached'), join(folder, 'open')]
  execFileSync('mkfifo', [reached, open])
  async function meet(script: string): Promise<void> {
    const child = spawn('sh', ['-c', script])
    onTestFinished(() => void child.kill('SIGKILL'))
    await once(child, 'close')
  }
  return {
    wait: `sleep 0.005; : > ${reached}; : < ${open}`,
    reached: () => meet(`: < ${reached}`),
    open: () => meet(`: > ${open}`),
  }
}

/** Belay in a process of an ordinary user. */
export async function startAsUser() {
  const home = userDir()
  const host = await hostsOn(join(home, 'data'))()
  let count = 0
  return {
    home,
    /** A new session in a new worktree. */
    async project() {
      const id = `s${++count}`
      const worktree = join(home, id)
      mkdirSync(worktree)
      giveToUser(worktree)
      await host.runtime('createSession', { id, worktree })
      const session = (method, ...args) => host.order('session', id, method, ...args)
      async function turn(args) {
        const { messageId } = await session('prompt', JSON.stringify(args))
        const messages = await session('messages')
        return { messageId, messages: messages.slice(messages.findIndex(({ id }) => id === messageId)) }
      }
      return { worktree, session, turn }
    },
  }
}
