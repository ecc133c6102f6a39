// Lets a real command stop at chosen points, until the test has done something meanwhile.
import { execFileSync } from 'node:child_process'
import { constants, mkdirSync, openSync, writeFileSync } from 'node:fs'
import { Socket } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'

/** Each session has at most one command running. */
const SESSIONS = ['A', 'B']

export class Pauses {
  readonly #folder: string
  readonly #reached: Socket
  readonly #work = new Map<string, () => Promise<void>>()
  #count = 0

  /** `folder` must be a temporary one, so that the log records nothing in it. */
  constructor(folder: string) {
    this.#folder = folder
    mkdirSync(folder)
    execFileSync('mkfifo', ['reached', ...SESSIONS], { cwd: folder })
    this.#reached = new Socket({ fd: openSync(join(folder, 'reached'), constants.O_RDWR), writable: false })
    createInterface(this.#reached).on('line', (id) => {
      const work = this.#work.get(id)
      this.#work.delete(id)
      work()
    })
  }

  /** Returns a line for a script of the session. The script waits there until `work`, which must not fail, has ended. */
  add(session: string, work: () => Promise<void>): string {
    const [id, folder] = [String(++this.#count), this.#folder]
    this.#work.set(id, () => work().then(() => writeFileSync(join(folder, session), '\n', { flag: 'r+' })))
    // The recorder takes every After before it lets the marker be created, unless that call is part of a burst. The sleep
    // only ends the burst: nothing waits on its length.
    const marker = `sleep 0.002; : > '${folder}/marker'`
    return `${marker}; { echo ${id} > '${folder}/reached'; read -r; } <> '${folder}/${session}'`
  }

  close(): void {
    this.#reached.destroy()
  }
}
