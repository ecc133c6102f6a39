import { newId } from '../belay.ts'

const PREFIX = 'belay.spare'
/** Copies for a session that nobody opens again would otherwise fill the storage. */
const KEPT_MS = 30 * 86_400_000

/** Each load of the page has its own, since a duplicated tab starts with the `sessionStorage` of the original. */
const PAGE_ID = newId('tab')

// The browser frees the lock when the page ends, also in a crash. It has locks only on HTTPS and on localhost. Elsewhere
// every other tab counts as closed, so text may show up twice, but is not lost.
void navigator.locks?.request(PAGE_ID, () => new Promise(() => {}))

export type BySession<T> = Record<string, T | undefined>

/**
 * Copies in `localStorage` of what this tab holds for each session, which another tab takes over once this one has closed.
 * Each page writes under its own keys, so no tab overwrites what was typed in another.
 */
export class SpareCopies<T> {
  readonly #kind: string
  readonly #written = new Map<string, T>()

  constructor(kind: string) {
    this.#kind = kind
    // After a reload the tab still has the originals, and writes new copies of them.
    const writerKey = `${PREFIX}.${kind}`
    const earlierPage = sessionStorage.getItem(writerKey)
    for (const { key, pageId, writtenAt } of this.#list()) {
      if (pageId === earlierPage || Date.now() - writtenAt > KEPT_MS) localStorage.removeItem(key)
    }
    sessionStorage.setItem(writerKey, PAGE_ID)
  }

  /** Throws if the storage is full. */
  write(values: BySession<T>): void {
    for (const sessionId of this.#written.keys()) {
      if (values[sessionId] !== undefined) continue
      localStorage.removeItem(this.#keyOf(sessionId))
      this.#written.delete(sessionId)
    }
    for (const [sessionId, value] of Object.entries(values)) {
      if (value === undefined || value === this.#written.get(sessionId)) continue
      localStorage.setItem(this.#keyOf(sessionId), JSON.stringify({ writtenAt: Date.now(), value }))
      this.#written.set(sessionId, value)
    }
  }

  /** Hands what closed tabs have left for a session to `keep`, the oldest first, and removes those copies. */
  async takeOver(sessionId: string, keep: (value: T) => void): Promise<void> {
    const { held = [] } = (await navigator.locks?.query()) ?? {}
    const openPages = new Set([PAGE_ID, ...held.map(({ name }) => name)])
    const left = this.#list().filter((copy) => copy.sessionId === sessionId && !openPages.has(copy.pageId))
    for (const { key, value } of left.sort((a, b) => a.writtenAt - b.writtenAt)) {
      // The storage may have no room for both this copy and the one that `keep` makes.
      localStorage.removeItem(key)
      keep(value)
    }
  }

  #keyOf(sessionId: string): string {
    return [PREFIX, this.#kind, PAGE_ID, sessionId].join(' ')
  }

  #list(): { key: string; pageId: string; sessionId: string; writtenAt: number; value: T }[] {
    return Object.keys(localStorage).flatMap((key) => {
      const [prefix, kind, pageId, sessionId] = key.split(' ')
      const stored = prefix === PREFIX && kind === this.#kind && localStorage.getItem(key)
      return stored ? [{ key, pageId, sessionId, ...JSON.parse(stored) }] : []
    })
  }
}
