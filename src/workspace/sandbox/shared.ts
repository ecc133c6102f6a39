import { detached } from '../../scope/index.ts'

export interface Held<Value> {
  value: Value
  release(): void
}

interface Closable {
  /** It can no longer be used, so the next command needs a new one. */
  isBroken(): boolean
  close(): unknown
}

interface Entry<Value> {
  opening: Promise<Value>
  users: number
  timer?: NodeJS.Timeout
}

/** Things that the commands of one sandbox share. Each is closed when no command has used it for a while. */
export class Shared<Value extends Closable> {
  readonly #entries = new Map<string, Entry<Value>>()
  readonly #idleMs: number

  constructor(idleMs: number) {
    this.#idleMs = idleMs
  }

  async hold(key: string, open: () => Promise<Value>): Promise<Held<Value>> {
    const earlier = this.#entries.get(key)
    const entry = earlier ?? { opening: detached(open), users: 0 }
    const forget = (): unknown => this.#entries.get(key) === entry && this.#entries.delete(key)
    this.#entries.set(key, entry)
    entry.users++
    clearTimeout(entry.timer)
    const value = await entry.opening.catch((error: unknown) => {
      forget()
      throw error
    })
    const close = (): void => {
      forget()
      value.close()
    }
    const release = (): void => {
      if (--entry.users === 0) entry.timer = detached(() => setTimeout(close, this.#idleMs).unref())
    }
    if (!earlier || !value.isBroken()) return { value, release }
    forget()
    release()
    return this.hold(key, open)
  }
}
