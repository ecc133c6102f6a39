import { once } from 'node:events'
import { expect, test } from 'vitest'
import { currentSignal, runIn, Scope } from '../scope/index.ts'
import { EventHub } from '../session/index.ts'
import { AbortRegistry } from './aborts.ts'
import { AbortRunnerObserver, StatusRunnerObserver } from './observers.ts'
import { SessionRunnerLifecycle, SessionRunnerManager } from './runners.ts'
import { SessionStatusManager } from './status.ts'

function assemble({ giveUpMs = 5, first = {} } = {}) {
  const [hub, statuses, aborts, heard] = [new EventHub(), new SessionStatusManager(), new AbortRegistry(), []]
  const observers = [
    first,
    new StatusRunnerObserver({ statuses, eventPublisher: hub }),
    new AbortRunnerObserver(aborts),
  ]
  hub.subscribeAllCallback(({ event }) => heard.push(event.status.type))
  const runners = new SessionRunnerManager({ lifecycle: new SessionRunnerLifecycle(observers), giveUpMs })
  return { hub, statuses, aborts, heard, runners }
}

const untilAborted = (signal) => once(signal, 'abort').then(() => 'aborted')
const never = () => new Promise(() => {})

test('a busy session shares its result or refuses, and holds up no other', async () => {
  const { runners, aborts } = assemble()
  const results = [untilAborted, never].map((work) => runners.ensureRunning('s', { work }))
  await expect(runners.runExclusive('s', never)).rejects.toMatchObject({ name: 'BusyError', sessionId: 's' })
  await expect(runners.assertNotBusy('s')).rejects.toMatchObject({ name: 'BusyError', sessionId: 's' })
  expect(await runners.runExclusive('other', () => 1)).toBe(1)
  aborts.get('s').abort()
  expect([await Promise.all(results), await runners.isBusy('s')]).toEqual([['aborted', 'aborted'], false])
})

test('work starts at once, with the given signal and outside the ambient scope', () => {
  const controller = new AbortController()
  let seen
  const work = (signal) => (seen = [signal === controller.signal, currentSignal()])
  runIn(new Scope(), () => new SessionRunnerManager().ensureRunning('s', { controller, work }))
  expect(seen).toEqual([true, undefined])
})

test.each([
  ['returns', () => 1, 'fulfilled'],
  ['throws', () => JSON.parse('{'), 'rejected'],
  ['rejects', () => Promise.reject(new Error('No.')), 'rejected'],
])('observers have heard the end of work that %s before its caller does', async (_, work, status) => {
  const { runners, heard, aborts, statuses } = assemble()
  const seen = (status) => () => [status, [...heard], aborts.get('s'), statuses.list().size]
  const outcome = await runners.runExclusive('s', work).then(seen('fulfilled'), seen('rejected'))
  expect(outcome).toEqual([status, ['busy', 'idle'], undefined, 0])
})

test('cancel waits for work that heeds its signal, and does nothing when idle', async () => {
  const { runners, heard } = assemble({ giveUpMs: 60_000 })
  const result = runners.ensureRunning('s', { work: untilAborted, onInterrupt: () => 'given up' })
  await runners.cancel('s')
  await runners.cancel('s')
  expect([heard, await result]).toEqual([['busy', 'idle'], 'aborted'])
})

test('work that is given up cannot end a later run', async () => {
  const { runners, heard, statuses } = assemble()
  let finish
  const late = new Promise((resolve) => (finish = resolve))
  const result = runners.ensureRunning('s', { work: () => late, onInterrupt: () => 'given up' })
  await Promise.all([runners.cancel('s'), runners.cancel('s')])
  expect(await result).toBe('given up')
  const next = runners.runExclusive('s', never)
  finish()
  await new Promise(setImmediate)
  expect([heard, statuses.get('s')]).toEqual([['busy', 'idle', 'busy'], { type: 'busy' }])
  await runners.cancel('s')
  await expect(next).rejects.toMatchObject({ code: 'interrupted' })
})

test('a run that starts on hearing `idle` keeps its controller', async () => {
  const { runners, hub, aborts } = assemble()
  let next
  hub.subscribeAllCallback(({ event }) => {
    if (event.status.type === 'idle') next ??= runners.runExclusive('s', untilAborted)
  })
  await runners.runExclusive('s', () => {})
  aborts.get('s').abort()
  expect(await next).toBe('aborted')
})

test('a failing observer harms neither the work nor the other observers', async () => {
  const { runners, heard } = assemble({ first: { onStart: () => JSON.parse('{') } })
  const warned = once(process, 'warning')
  expect([await runners.runExclusive('s', () => 1), heard]).toEqual([1, ['busy', 'idle']])
  expect((await warned)[0].message).toMatch(/A runner observer failed/)
})
