import { getEventListeners } from 'node:events'
import { expect, test } from 'vitest'
import { currentSignal, detached, GAVE_UP, interruptible, pause, runIn, Scope, withinGrace } from './index.ts'

const user = { source: 'user' }

test('a stop travels down the tree, never up, and never weakens', () => {
  const root = new Scope()
  const middle = new Scope({ parent: root })
  const leaf = new Scope({ parent: middle })
  middle.stop('auto', user)
  middle.stop('graceful', user)
  expect([root.stopped, middle.stopped.mode, leaf.stopped.mode]).toEqual([undefined, 'auto', 'auto'])
  expect(leaf.stopped.cause.source).toBe('parent')
  expect(leaf.signal.aborted).toBe(false)
  root.stop('force', user)
  expect(leaf.signal.aborted).toBe(true)
  expect(new Scope({ parent: leaf }).signal.aborted).toBe(true)
})

test('cleanups run once, last in first out, after the children, and each even if another throws', async () => {
  const order = []
  const scope = new Scope()
  scope.defer(() => order.push('first'))
  scope.defer(() => Promise.reject(new Error('boom')))
  scope.defer(() => order.push('last'))
  new Scope({ parent: scope }).defer(() => order.push('child'))
  const [errors] = await Promise.all([scope.close(), scope.close()])
  expect(order).toEqual(['child', 'last', 'first'])
  expect(errors).toEqual([new Error('boom')])
})

test('a parent waits for a child that closes itself', async () => {
  const parent = new Scope()
  const child = new Scope({ parent })
  let openWhileEnding
  child.closedBy(
    pause(child, 60_000).then(() => {
      openWhileEnding = child.open
      return child.close()
    }),
  )
  await parent.close()
  expect([openWhileEnding, child.open]).toEqual([true, false])
})

test('a cleanup of a forced scope has a live signal, and cannot hang the close', async () => {
  const scope = new Scope({ graceMs: 5 })
  let aborted
  scope.defer(() => new Promise(() => {}))
  scope.defer(() => (aborted = currentSignal().aborted))
  scope.stop('force', user)
  expect(await scope.close()).toMatchObject([{ code: 'cleanup-timeout' }])
  expect(aborted).toBe(false)
})

test('scopes share one listener on a signal, and leave none', async () => {
  const { signal } = new AbortController()
  const scopes = Array.from({ length: 50 }, () => new Scope({ signal }))
  expect(getEventListeners(signal, 'abort')).toHaveLength(1)
  await Promise.all(scopes.map((scope) => scope.close()))
  expect(getEventListeners(signal, 'abort')).toHaveLength(0)
})

test('starting work in a closed scope fails with an error that names detached', async () => {
  const parent = new Scope()
  await parent.close()
  expect(() => new Scope({ parent })).toThrow(/detached/)
})

test('the ambient scope follows awaits, and detached leaves it', async () => {
  const scope = new Scope()
  await runIn(scope, async () => {
    await pause(scope, 1)
    expect(currentSignal()).toBe(scope.signal)
    expect(detached(currentSignal)).toBeUndefined()
  })
  expect(currentSignal()).toBeUndefined()
})

test('a deadline forces the scope, and work is given up after the grace time', async () => {
  const scope = new Scope({ graceMs: 5 })
  scope.stopAfter(1)
  expect(await withinGrace(scope, new Promise(() => {}))).toBe(GAVE_UP)
  expect(scope.stopped).toMatchObject({ mode: 'force', cause: { source: 'timeout' } })
})

test('even a graceful stop ends an interruptible wait and fires its signal', async () => {
  const scope = new Scope()
  let seen
  const waiting = interruptible(scope, (signal) => new Promise(() => (seen = signal)))
  scope.stop('graceful', user)
  expect(await waiting).toBe(GAVE_UP)
  expect([seen.aborted, scope.signal.aborted]).toEqual([true, false])
})
