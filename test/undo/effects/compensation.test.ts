import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { settleSessions } from '../../../src/cli/backup/settle.ts'
import { agentTool, clientTool, coordinate, defineTool } from '../../../src/exports/core.ts'
import { SqliteStore } from '../../../src/exports/session.ts'
import { fromAiTools, workspaceTools } from '../../../src/exports/tools.ts'
import { undoRows } from '../../../src/messages/index.ts'
import { callsOf, latch, never, tool, untilAborted } from '../../support/runs.ts'
import { scratchDir } from '../../support/scratch.ts'
import { startRuntime } from '../../support/sessions.ts'
import { write } from '../support.ts'
import { book, call, messagesOf, newWorld, obedient, startDesk, stepsOf } from './support.ts'

const code = (code, text = '') => ({ code, message: expect.stringContaining(text) })
const failing = (verb, what) => (now, subject) => {
  if (now === verb && subject === what) throw new Error('The bank is closed')
}

describe('an undo', () => {
  test('runs compensations in reverse order, as its preview showed, and a redo runs them forwards', async () => {
    const { session, turn, world } = await startDesk()
    const first = await turn(book('a'), call('look'), call('refund', { what: 'b' }))
    await turn(book('c'))
    const preview = await session.previewRevert(first)
    expect(world.compensated()).toEqual([])
    expect(preview).toMatchObject({ complete: true, uncovered: [], notes: [] })
    expect(preview.effects.map(({ canRedo }) => canRedo)).toEqual([true, false, true])
    expect(undoRows(preview)[1]).toEqual({ fate: 'undone', note: expect.stringContaining('it has no redo') })

    expect((await session.revert({ ...first, expect: preview.token })).report).toEqual(preview)
    const { report } = await session.unrevert()
    expect(world.compensated()).toEqual(['undo c', 'undo b', 'undo a', 'redo a', 'redo c'])
    expect(messagesOf(report.stays)).toEqual(['The call refund {"what":"b"} stays undone, since it has no redo.'])
    await expect(session.revert({ ...first, expect: preview.token })).rejects.toMatchObject(code('preview-stale'))
  })

  test('gives each undo and redo its own key, and the key and details of what made the effect', async () => {
    const { session, turn, world } = await startDesk()
    const target = await turn(book('a'))
    for (const _ of [1, 2]) await session.revert(target).then(() => session.unrevert())
    const [made, undo, redo, again] = world.seen
    expect(new Set(world.seen.map(({ key }) => key)).size).toBe(5)
    expect(undo).toMatchObject({ status: 'succeeded', callKey: made.key, details: { by: made.key } })
    expect(undo.context).toEqual({ user: 'stored' })
    expect(again).toMatchObject({ callKey: redo.key, details: { by: redo.key } })
  })

  test('runs nothing twice while its boundary moves, and nothing for one half alone', async () => {
    const { session, turn, world, told } = await startDesk({ worktree: scratchDir() })
    const [a, b] = [await turn(call('refund', { what: 'a' })), await turn(book('b')), await turn(book('c'))]
    for (const only of ['files', 'conversation'])
      expect((await session.revert({ ...b, only })).report.stays).toHaveLength(2)
    expect(world.compensated()).toEqual([])
    for (const target of [b, b, a, { ...b, only: 'conversation' }, { ...a, only: 'files' }, b, b])
      await session.revert(target)
    expect(world.compensated()).toEqual(['undo c', 'undo b', 'undo a'])
    expect(await told()).toContain('The call refund {"what":"a"} is undone.')
    await session.revert(a)
    expect(world.compensated()).toHaveLength(3)
  })

  test('of one call leaves the calls before it', async () => {
    const { session, turn, world } = await startDesk()
    const target = await turn([book('a'), book('b')], book('c'))
    await session.revert({ ...target, partId: callsOf(await session.messages())[1].id })
    expect(world.compensated()).toEqual(['undo c', 'undo b'])
  })

  test('takes back what an earlier undo of the conversation left, even with no turn before it', async () => {
    const { session, turn, world, told } = await startDesk()
    const target = await turn(book('a'))
    await session.revert({ ...target, only: 'conversation' })
    expect(await told()).toContain('The call book {"what":"a"} stays.')
    await session.revert(target)
    expect([world.compensated(), await told()]).toEqual([['undo a'], ''])
  })

  test('runs no compensation while a file conflicts', async () => {
    const worktree = scratchDir()
    const { session, turn, world } = await startDesk({ worktree, tools: workspaceTools({ only: ['write'] }) })
    const target = await turn(write('a.txt', 'agent'), book('a'))
    writeFileSync(join(worktree, 'a.txt'), 'person')
    await expect(session.revert(target)).rejects.toMatchObject(code('revert-conflict'))
    expect(world.compensated()).toEqual([])
    await session.revert({ ...target, onConflict: 'overwrite' })
    expect([world.compensated(), existsSync(join(worktree, 'a.txt'))]).toEqual([['undo a'], false])
  })

  test('tells a compensation that its call was cut off, never redoes that, and leaves out calls that never ran', async () => {
    const { session, world } = await startDesk({ agent: { maxConcurrentTools: 1 } })
    world.before = (verb, _, { signal }) => verb === 'do' && Promise.all([session.stop('force'), untilAborted(signal)])
    const run = await session.prompt(stepsOf([book('a'), book('b')]))
    await run.result
    await session.revert({ messageId: run.messageId })
    expect(world.seen[1]).toMatchObject({ status: 'aborted', details: undefined, callKey: world.seen[0].key })
    expect((await session.unrevert()).report.complete).toBe(false)
    expect(world.compensated()).toEqual(['undo a'])
  })

  test('does not count as complete with a call that ignored its stop, which may act after its compensation', async () => {
    const { session, world } = await startDesk({ agent: { graceMs: 1 } })
    world.before = (verb) => verb === 'do' && session.stop('force').then(never)
    const run = await session.prompt(stepsOf(book('a')))
    await run.result
    const { report } = await session.revert({ messageId: run.messageId })
    expect([world.compensated(), report.complete]).toEqual([['undo a'], false])
    expect(report.uncovered).toEqual([{ reason: 'abandoned', message: expect.stringContaining('book {"what":"a"}') }])
  })

  test('gives the arguments that a person edited, as the schema made them', async () => {
    const seen = []
    const parameters = z.object({ on: z.string().transform((day) => new Date(day)) })
    const plan = tool('plan', () => 'ok', { parameters, needsApproval: true, undo: ({ args }) => seen.push(args) })
    const desk = await startDesk({ tools: [plan], agent: { permissions: { durable: true } } })
    const target = await desk.turn(call('plan', { on: '2030-01-01' }))
    const [{ requestId }] = await desk.session.pendingPermissions()
    await (await desk.session.replyPermission(requestId, { reply: 'allow', args: { on: '2031-02-02' } })).result
    await desk.deploy()
    await desk.session.revert(target)
    expect(seen).toEqual([{ on: new Date('2031-02-02') }])
  })

  test('compensates a client tool, also one whose result never came, and a tool from the AI SDK', async () => {
    const seen = []
    const undo = ({ status, details }) => seen.push([status, details])
    const pay = clientTool({ name: 'pay', description: 'Pays', parameters: z.object({}), undo })
    const adapted = fromAiTools({ ship: { inputSchema: z.object({}), execute: () => ({ id: 1 }) } }, { ship: { undo } })
    const { session, turn } = await startDesk({ tools: [pay, ...adapted] })
    const target = await turn(call('ship'), call('pay'), call('pay'))
    const [{ requestId }] = await session.pendingResults()
    await (await session.replyResult(requestId, { content: 'paid', details: 2 })).result
    await session.stop()
    await session.revert(target)
    expect(seen).toEqual([
      ['aborted', undefined],
      ['succeeded', 2],
      ['succeeded', { id: 1 }],
    ])
  })

  test("needs a context for a turn that had its own, and never gives it the session's", async () => {
    const { session, world } = await startDesk()
    const run = await session.prompt(stepsOf(book('a')), { context: { user: 'own' } })
    await run.result
    await expect(session.revert({ messageId: run.messageId })).rejects.toMatchObject(code('context-required'))
    await expect(session.revert({ messageId: run.messageId, context: null })).rejects.toMatchObject(
      code('context-required'),
    )
    expect((await session.info()).revert).toBeUndefined()
    await session.revert({ messageId: run.messageId, context: { user: 'given' } })
    await expect(session.unrevert()).rejects.toMatchObject(code('context-required'))
    expect(world.seen.slice(1)).toMatchObject([{ context: { user: 'given' } }])
  })
})

describe("a sub-agent's calls", () => {
  const helperOf = (name, tools) => agentTool(obedient({ tools }), { name, description: name })
  const delegate = (name, ...steps) => call(name, { prompt: stepsOf(...steps) })

  test('are compensated at any depth after a restart, each by its own tool', async () => {
    const [inner, outer] = [newWorld(), newWorld()]
    const desk = await startDesk({ world: outer, tools: [helperOf('mid', [helperOf('deep', inner.tools)])] })
    const target = await desk.turn(book('a'), delegate('mid', delegate('deep', book('b'), book('c'))))
    await desk.deploy()
    expect((await desk.session.revert(target)).report.complete).toBe(true)
    expect([inner.compensated(), outer.compensated()]).toEqual([['undo c', 'undo b'], ['undo a']])
  })

  test.each([true, false])('are compensated under coordinate (with subAgents: %s)', async (isDeclared) => {
    const worlds = []
    const phases = () => {
      worlds.push(newWorld())
      const worker = obedient({ tools: worlds.at(-1).tools })
      const run = () => coordinate([{ name: 'one', run: () => worker.run(stepsOf(book('b'))).result }])
      return tool('phases', () => run().then(() => 'ok'), isDeclared ? { subAgents: [worker] } : {})
    }
    const desk = await startDesk({ tools: [phases()] })
    const target = await desk.turn(call('phases'))
    if (isDeclared) await desk.deploy(obedient({ tools: [phases()] }))
    await desk.session.revert(target)
    expect(worlds.at(-1).compensated()).toEqual(['undo b'])
  })
})

describe('a compensation that does not succeed', () => {
  async function stuckAtB(options) {
    const desk = await startDesk(options)
    const target = await desk.turn(book('a'), book('b'), book('c'))
    desk.world.before = failing('undo', 'b')
    const stopped = code(
      'undo-unfinished',
      'book {"what":"b"}, which is not known to be taken back: The bank is closed',
    )
    await expect(desk.session.revert(target)).rejects.toMatchObject(stopped)
    return { ...desk, desk, target }
  }

  test('stops the undo there, through a restart, until it is retried with the same key', async () => {
    const { desk, world, target } = await stuckAtB()
    await desk.deploy()
    const { session } = desk
    expect((await session.info()).unfinishedUndo.call.name).toBe('book')
    expect(await session.interruptedUndo()).toBeUndefined()
    for (const refused of [() => session.prompt('[]'), () => session.unrevert(), () => desk.runtime.deleteSession('s')])
      await expect(refused()).rejects.toMatchObject(code('undo-unfinished'))
    await expect(session.revert(target)).rejects.toMatchObject(code('undo-unfinished'))
    expect(world.compensated()).toEqual(['undo c'])

    world.before = () => {}
    const { report, unfinishedUndo } = await session.resumeUndo()
    expect([report.complete, report.effects.length, unfinishedUndo]).toEqual([true, 3, undefined])
    expect(world.compensated()).toEqual(['undo c', 'undo b', 'undo a'])
    const keys = world.seen.filter(({ args }) => args?.what === 'b').map(({ key }) => key)
    expect(keys).toEqual([keys[0], keys[0], keys[0]])
    await expect(session.resumeUndo()).rejects.toMatchObject(code('nothing-to-resume'))
  })

  test('can be skipped, and then stays, for the person and for the model', async () => {
    const { session, world, told } = await stuckAtB()
    await expect(session.resumeUndo({ skip: 'another' })).rejects.toMatchObject(code('preview-stale'))
    const { report } = await session.resumeUndo({ skip: true })
    expect(world.compensated()).toEqual(['undo c', 'undo a'])
    expect(messagesOf(report.effects).join()).not.toContain('"b"')
    expect(report).toMatchObject({ complete: false, stays: [{ reason: 'effect' }] })
    expect((await told()).split('\n').slice(1)).toEqual(['- The call book {"what":"b"} stays.'])
  })

  test('can be abandoned with all behind it, and a redo then makes again only what was undone', async () => {
    const { session, world } = await stuckAtB()
    expect((await session.abandonUndo()).notes).toHaveLength(2)
    await session.unrevert()
    expect(world.compensated()).toEqual(['undo c', 'redo c'])
  })

  test('is still run if a fork has meanwhile undone and redone its call', async () => {
    const { session, world, desk, target } = await stuckAtB()
    world.before = () => {}
    const fork = await session.fork({ messageId: (await session.messages()).at(-1).id })
    await fork.revert(target).then(() => fork.unrevert())
    await desk.session.resumeUndo()
    expect(world.compensated().slice(1).join()).toBe('undo b,undo a,redo a,redo b,undo b,undo a')
  })

  test('is still unfinished in a restored backup', async () => {
    const { session, world, dataDir } = await stuckAtB()
    const store = new SqliteStore(join(dataDir, 'sessions.db'))
    await settleSessions(store).finally(() => store.close())
    world.before = () => {}
    await expect(session.prompt('[]')).rejects.toMatchObject(code('undo-unfinished', 'a backup'))
    await session.resumeUndo()
    expect(world.compensated()).toEqual(['undo c', 'undo b', 'undo a'])
  })

  test('may say so with isError, as a call does', async () => {
    let answer = { content: 'Declined', isError: true }
    const { session, turn } = await startDesk({
      tools: [tool('pay', () => 'ok', { undo: () => answer, redo: () => answer })],
    })
    await expect(session.revert(await turn(call('pay')))).rejects.toMatchObject(code('undo-unfinished', 'Declined'))
    answer = { isError: false }
    expect((await session.resumeUndo()).report.complete).toBe(true)
    answer = { isError: true }
    await expect(session.unrevert()).rejects.toMatchObject(code('undo-unfinished', 'isError'))
  })

  test('stops a redo likewise', async () => {
    const { session, turn, world, told } = await startDesk()
    await session.revert(await turn(book('a'), book('b')))
    world.before = failing('redo', 'a')
    await expect(session.unrevert()).rejects.toMatchObject(code('undo-unfinished', 'made again'))
    await session.resumeUndo({ skip: true })
    expect(world.compensated().at(-1)).toBe('redo b')
    expect((await told()).split('\n').slice(1)).toEqual(['- The call book {"what":"a"} is undone.'])
  })

  test('times out like a call, even if it ignores its signal', async () => {
    const hangs = tool('hangs', () => 'ok', { timeoutMs: 200, undo: never })
    const { session, turn } = await startDesk({ tools: [hangs], agent: { graceMs: 0 } })
    await expect(session.revert(await turn(call('hangs')))).rejects.toMatchObject(code('undo-unfinished', 'timed out'))
  })

  test.each([
    ['force', []],
    ['graceful', ['undo b']],
  ])('ends on a stop from another runtime (%s)', async (mode, done) => {
    const { session, turn, world, dataDir } = await startDesk()
    const other = await (await startRuntime(obedient(), { dataDir })).openSession('s')
    const target = await turn(book('a'), book('b'))
    world.before = async (_, __, { signal }) => {
      await other.stop(mode, { wait: false })
      if (mode === 'force') await untilAborted(signal)
    }
    await expect(session.revert(target)).rejects.toMatchObject(code('undo-unfinished'))
    await expect(session.prompt('[]')).rejects.toMatchObject(code('undo-unfinished'))
    expect(world.compensated()).toEqual(done)
    world.before = () => {}
    await session.resumeUndo()
    expect(world.compensated()).toEqual(['undo b', 'undo a'])
  })

  test('that a shutdown cut off is resumed by the next runtime, but not without its own context', async () => {
    const desk = await startDesk()
    const { world } = desk
    const run = await desk.session.prompt(stepsOf(book('a')), { context: 'own' })
    await run.result
    await desk.turn(book('b'))
    const began = latch()
    world.before = (_, __, { signal }) => Promise.all([began.open(), untilAborted(signal)])
    const undoing = desk.session.revert({ messageId: run.messageId, context: 'own' }).catch((error) => error)
    await began.opened
    world.before = () => {}
    await desk.deploy()
    expect(await undoing).toMatchObject(code('undo-unfinished', 'shut down'))
    await expect(desk.session.prompt('[]')).rejects.toMatchObject(code('undo-unfinished', 'context of its own'))
    await expect(desk.session.resumeUndo()).rejects.toMatchObject(code('context-required'))
    await desk.session.resumeUndo({ context: 'own' })
    expect(world.compensated()).toEqual(['undo b', 'undo a'])
  })
})

test('a deploy that lacks the tool lists its call as staying, and a later one can still take it back', async () => {
  const desk = await startDesk()
  const target = await desk.turn(book('a'))
  await desk.deploy(obedient())
  await expect(desk.session.revert({ ...target, strict: true })).rejects.toMatchObject(code('undo-incomplete'))
  const { report } = await desk.session.revert(target)
  expect(report).toMatchObject({ complete: false, effects: [], stays: [{ reason: 'effect' }] })
  await desk.deploy()
  await desk.session.revert(target)
  expect(desk.world.compensated()).toEqual(['undo a'])
})

test('forks take a shared call back once, and each model hears what the other did', async () => {
  const { session, turn, world, told } = await startDesk()
  const target = await turn(book('a'))
  const [fork, bystander] = [await session.fork(), await session.fork()]
  await fork.revert(target)
  const late = await session.fork()
  for (const each of [session, late]) expect((await each.revert(target)).report.effects).toEqual([])
  await session.unrevert()
  expect(await told(bystander)).toContain('is undone.')
  await fork.unrevert()
  expect(await told(bystander)).toContain('is in effect again.')
  expect([world.compensated(), await told(session)]).toEqual([['undo a', 'redo a'], ''])
})

test.each([
  [{ redo() {} }, 'needs an undo'],
  [{ undo() {}, irreversible: true }, 'cannot be irreversible'],
  [{ undo() {}, readOnly: true }, 'is readOnly'],
  [{ undo: true }, 'not a function'],
  [{ irreversible: 'yes' }, 'true, false or a function'],
  [{ subAgents: [{}] }, 'list of agents'],
])('a tool that declares %o is refused', (fields, text) => {
  expect(() => defineTool({ ...tool('t', () => ''), ...fields })).toThrow(text)
})
