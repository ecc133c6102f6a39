import assert from 'node:assert/strict'
import { inRange, type MessageRange, newRecord } from '../../record/index.ts'
import { AWKWARD, type Checks, event, listed, message, write } from './support.ts'

export const WRITES: Checks = {
  async 'gives back a session as it was created'(store) {
    const record = newRecord({ id: 's', title: 'Title', worktree: '/w', metadata: { a: [1, true, null, { b: 0.1 }] } })
    await store.create(record, [message('b'), message('a')])
    assert.deepEqual(await store.get('s'), record)
    assert.deepEqual(await store.messages('s'), [message('b'), message('a')])
  },

  async 'lets only one of two creations have an id'(store) {
    const create = (title: string): Promise<void> => store.create(newRecord({ id: 's', title }), [message(title)])
    const outcomes = await Promise.allSettled([create('0'), create('1')])
    const codes = outcomes.map((outcome) => (outcome.status === 'rejected' ? outcome.reason.code : 'created'))
    assert.deepEqual(codes.toSorted(), ['created', 'session-exists'])
    const winner = String(codes.indexOf('created'))
    assert.equal((await store.get('s'))?.info.title, winner)
    assert.deepEqual(await store.messages('s'), [message(winner)])
  },

  async 'has nothing for an unknown id, and refuses to update it'(store) {
    await store.create(newRecord({ id: 'known' }), [message('m')])
    for (const id of ['s', 'KNOWN', 'known\0', '%']) {
      await store.delete(id)
      assert.deepEqual([await store.get(id), await store.messages(id), await store.events(id, 0)], [undefined, [], []])
      const updating = store.update(id, (record) => ({ record }))
      await assert.rejects(updating, { code: 'session-not-found' })
    }
    assert.deepEqual(await listed(store), ['known'])
  },

  async 'shares no object with its callers'(store) {
    const [record, first] = [newRecord({ id: 's' }), message('m')]
    await store.create(record, [first])
    const updated = await store.update('s', (record) => ({ record }))
    for (const copy of [record, updated, await store.get('s')]) if (copy) copy.info.title = 'changed'
    for (const copy of [first, ...(await store.messages('s'))]) copy.parts.length = 0
    assert.equal((await store.get('s'))?.info.title, '')
    assert.deepEqual(await store.messages('s'), [message('m')])
  },

  async 'raises the revision by one with each write, whatever the change says'(store) {
    await store.create(newRecord({ id: 's' }))
    const updated = await store.update('s', (record) => ({ record: Object.assign(record, { epoch: 7, revision: 99 }) }))
    assert.deepEqual([updated.revision, updated.epoch], [1, 7])
    assert.deepEqual(await store.get('s'), updated)
  },

  async 'writes nothing for a change that returns nothing'(store) {
    const record = newRecord({ id: 's' })
    await store.create(record)
    assert.deepEqual(await store.update('s', (copy) => void copy.epoch++), record)
    assert.deepEqual(await store.get('s'), record)
  },

  async 'rejects with what a change throws, and goes on working'(store) {
    await store.create(newRecord({ id: 's' }))
    const error = new Error('No.')
    const updating = store.update('s', () => assert.fail(error))
    await assert.rejects(updating, (thrown) => thrown === error)
    assert.equal((await store.update('s', (record) => ({ record }))).revision, 1)
  },

  async 'writes none of a change that fails part of the way'(store) {
    const record = newRecord({ id: 's' })
    await store.create(record, [message('old')])
    const notJson = { bad: 1n }
    const change = { remove: ['old'], messages: [message('new')], events: [event(1)] }
    await assert.rejects(write(store, { ...change, events: [event(1), { ...event(2), ...notJson }] }))
    await assert.rejects(write(store, { ...change, messages: [message('new'), { ...message('bad'), ...notJson }] }))
    assert.deepEqual(await store.get('s'), record)
    assert.deepEqual([await store.messages('s'), await store.events('s', 0)], [[message('old')], []])
  },

  async 'loses none of many updates at once'(store) {
    await store.create(newRecord({ id: 's' }))
    const raise = (): Promise<unknown> => store.update('s', (old) => ({ record: { ...old, epoch: old.epoch + 1 } }))
    await Promise.all(Array.from({ length: 25 }, raise))
    assert.equal((await store.get('s'))?.epoch, 25)
  },

  async 'gives a change the time in milliseconds'(store) {
    await store.create(newRecord({ id: 's' }))
    let time: unknown
    await store.update('s', (_, now) => {
      time = now
      return undefined
    })
    assert.ok(typeof time === 'number' && Math.abs(time - Date.now()) < 3_600_000, `The time was ${time}.`)
  },

  async 'replaces a message in its place, appends new ones, and removes by id'(store) {
    await store.create(newRecord({ id: 's' }), [message('z'), message('y'), message('x')])
    await write(store, { messages: [message('b'), message('z', 'again'), message('a')] })
    await write(store, { remove: ['y', 'unknown'] })
    await write(store, { messages: [message('y')] })
    assert.deepEqual(await store.messages('s'), [message('z', 'again'), ...[...'xbay'].map((id) => message(id))])
  },

  async 'gives just the range of messages that is asked for, or else all of them'(store) {
    const ids = ['z', 'a\0', 'y', 'b', 'x']
    const all = ids.map((id) => message(id))
    await store.create(newRecord({ id: 's' }), all.slice(0, 3))
    await write(store, { messages: all.slice(2) })
    for (const limit of [1, 2, 5, Number.MAX_SAFE_INTEGER]) {
      const ranges = [...ids, 'unknown'].flatMap((id): MessageRange[] => [
        { from: id, limit },
        { to: id, limit },
      ])
      for (const range of [{ limit }, ...ranges]) {
        const given = await store.messages('s', range)
        assert.deepEqual(given, given.length === all.length ? all : inRange(all, range), JSON.stringify(range))
      }
    }
  },

  async 'gives a growing message in its latest form, even once its events have left the log'(store) {
    await store.create(newRecord({ id: 's' }))
    for (const [offset, text] of [...'abcd'].entries()) {
      const id = offset + 1
      const messages = [message('message', 'abcd'.slice(0, id))]
      await store.update('s', (record) => ({
        record: { ...record, log: { after: offset, start: 0, last: id } },
        ...{ messages, growing: messages, events: [event(id, text, offset)] },
      }))
      assert.deepEqual(await store.messages('s'), messages)
    }
    await write(store, { messages: [message('message', 'x')] })
    assert.deepEqual(await store.messages('s'), [message('message', 'x')])
  },

  async 'gives the events after any id, and keeps all that the log still claims'(store) {
    const events = Array.from({ length: 12 }, (_, at) => event(at + 1))
    await store.create(newRecord({ id: 's' }))
    for (let at = 0; at < 12; at += 4) await write(store, { events: events.slice(at, at + 4) })
    for (let after = 0; after <= 13; after++) assert.deepEqual(await store.events('s', after), events.slice(after))
    await store.update('s', (record) => ({ record: { ...record, log: { ...record.log, after: 6, last: 12 } } }))
    assert.deepEqual(await store.events('s', 6), events.slice(6))
  },

  async 'deletes all of one session, and nothing of another with the same message ids'(store) {
    for (const id of ['s', 'other']) {
      await store.create(newRecord({ id, metadata: { user: 1 } }), [message('m', id)])
      await store.update(id, (record) => ({ record, events: [event(1, id)] }))
    }
    await store.delete('s')
    assert.equal(await store.get('s'), undefined)
    await store.create(newRecord({ id: 's' }))
    assert.deepEqual([await store.messages('s'), await store.events('s', 0)], [[], []])
    assert.deepEqual(await listed(store, { metadata: { user: 1 } }), ['other'])
    assert.deepEqual(await store.messages('other'), [message('m', 'other')])
    assert.deepEqual(await store.events('other', 0), [event(1, 'other')])
  },

  async 'keeps NUL, lone surrogates, emoji and long text'(store) {
    const text = AWKWARD.join(' ')
    const record = newRecord({ id: 's', title: text, worktree: text, metadata: { [text]: text.repeat(500) } })
    const messages = [message('long', text.repeat(10_000)), ...AWKWARD.map((id) => message(id))]
    await store.create(record, messages)
    assert.deepEqual(await store.get('s'), record)
    await write(store, { events: [event(1, text)], remove: ['a\0b'] })
    const kept = messages.filter(({ id }) => id !== 'a\0b')
    assert.deepEqual([await store.messages('s'), await store.events('s', 0)], [kept, [event(1, text)]])
  },
}
