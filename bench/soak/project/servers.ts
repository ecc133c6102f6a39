// The background commands of a project. Each writes a file when asked to, as a dev server saves an upload.
import { deepEqual, ok } from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { closeSync, constants, existsSync, mkdirSync, openSync, rmSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { eventually } from '../checks.ts'
import { commandLineOf, commandsIn } from '../processes.ts'

export interface Server {
  /** The pipe from which it reads its jobs. */
  pipe: string
  sessionId: string
  /** How many events the project's history had when its turn began. */
  turnStart: number
}

export class Servers {
  readonly #worktree: string
  readonly #folder: string
  /** Those that may be running. */
  #allowed: Server[] = []
  #count = 0

  /** `folder` must be a temporary one, so that the write log records nothing in it. */
  constructor(worktree: string, folder: string) {
    this.#worktree = worktree
    this.#folder = folder
    mkdirSync(folder)
  }

  /** Returns the command that starts a new one. */
  add(owner: Omit<Server, 'pipe'>): string {
    const pipe = join(this.#folder, `${++this.#count}.pipe`)
    execFileSync('mkfifo', [pipe])
    this.#allowed.push({ ...owner, pipe })
    return `while read -r job; do eval "$job"; done <> ${pipe}`
  }

  running(): Server[] {
    const commands = this.#allowed.length > 0 ? commandsIn(this.#worktree) : []
    return this.#allowed.filter(({ pipe }) => commands.some((command) => command.includes(pipe)))
  }

  /** Has a running server write a file, and waits until it has. */
  async write({ pipe }: Server, path: string, line: string): Promise<void> {
    const done = `${pipe}.done`
    await eventually(() => {
      const fd = openSync(pipe, constants.O_WRONLY | constants.O_NONBLOCK)
      writeSync(fd, `echo ${line} >> ${path}; : > ${done}\n`)
      closeSync(fd)
    })
    await eventually(() => ok(existsSync(done), 'A background command is stuck in a write.'))
    rmSync(done)
  }

  /** From now on, these must not be running. */
  expectEnded(isEnded: (server: Server) => boolean): void {
    this.#allowed = this.#allowed.filter((server) => !isEnded(server))
  }

  checkNothingElseRuns(): void {
    const isServer = (command: string): boolean => this.#allowed.some(({ pipe }) => command.includes(pipe))
    const left = commandsIn(this.#worktree).filter((command) => !isServer(command) && !isSweep(command))
    deepEqual(left, [], `A process is left: ${left}`)
  }
}

/** A turn's comparison of the whole tree may outlast it, and runs git. Until git starts, that child looks like this process. */
function isSweep(command: string): boolean {
  return command.startsWith('git --no-optional-locks ') || command === commandLineOf(process.pid)
}
