import assert from 'node:assert/strict'
import { EventEmitter, once } from 'node:events'
import { newRecord, type SessionStore } from '../../record/index.ts'
import { type Checks, write } from './support.ts'

interface Watch {
  /** The revision of each record heard. */
  heard: (number | 'deleted')[]
  until(revision: number | 'deleted'): Promise<void>
  stop(): void
}

export function watchChecks(timeoutMs: number): Checks {
  function watch(store: SessionStore, sessionId: string): Watch {
    const heard: Watch['heard'] = []
    const calls = new EventEmitter()
    const stop = store.watch(sessionId, (record) => calls.emit('call', heard.push(record?.revision ?? 'deleted')))
    const until: Watch['until'] = async (revision) => {
      const signal = AbortSignal.timeout(timeoutMs)
      while (heard.at(-1) !== revision) {
        await once(calls, 'call', { signal }).catch(() => assert.fail(`Heard [${heard}], and never ${revision}.`))
      }
    }
    return { heard, until, stop }
  }

  return {
    async 'tells a watcher of a write straight after it began to watch, of later ones, and of deletion'(store) {
      await store.create(newRecord({ id: 's' }))
      const watcher = watch(store, 's')
      await write(store)
      await watcher.until(1)
      await Promise.all([write(store), write(store), write(store)])
      await watcher.until(4)
      await store.delete('s')
      await watcher.until('deleted')
    },

    async 'tells nothing to a watcher that has stopped, or that watches another session'(store) {
      for (const id of ['s', 'other']) await store.create(newRecord({ id }))
      const [stopped, other, active] = [watch(store, 's'), watch(store, 'other'), watch(store, 's')]
      stopped.stop()
      stopped.stop()
      await write(store)
      await active.until(1)
      assert.ok(!stopped.heard.includes(1) && !other.heard.includes(1))
    },
  }
}
