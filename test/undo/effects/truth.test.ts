import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { Agent, agentTool } from '../../../src/exports/core.ts'
import { scriptedModel } from '../../../src/exports/testing.ts'
import { fromAiTools, workspaceTools } from '../../../src/exports/tools.ts'
import { callsOf, latch, tool, until, untilAborted } from '../../support/runs.ts'
import { scratchDir } from '../../support/scratch.ts'
import { shell, write } from '../support.ts'
import { call, messagesOf, obedient, startDesk, stepsOf } from './support.ts'

test('each call with no undo is listed as staying, and the model is told through two undos and a fork', async () => {
  const { session, turn, told } = await startDesk()
  const [first, second] = [await turn(call('look')), await turn(call('look'))]
  const mail = call('mail', { what: 'hi' })
  const third = await turn([mail, mail], call('post', { what: 'p' }), call('look'), call('unknown'))
  const { report } = await session.revert(third)
  expect(messagesOf(report.stays)).toEqual([
    'The call mail {"what":"hi"} cannot be undone.',
    'The call mail {"what":"hi"} cannot be undone.',
    'The call post {"what":"p"} has no undo, so whatever it did stays.',
  ])
  expect(report.complete).toBe(false)
  expect(await told(await session.fork())).toContain('post {"what":"p"} stays.')
  for (const earlier of [second, first, undefined]) {
    expect((await told()).match(/The call \w+/g)).toEqual(['The call mail', 'The call mail', 'The call post'])
    if (earlier) expect((await session.revert(earlier)).report.stays).toEqual(report.stays)
  }
})

test('the model is told again that a call is undone when a later undo cuts that notice', async () => {
  const { session, turn, told } = await startDesk()
  const [first, second, third] = [await turn(call('refund', { what: 'a' })), await turn(), await turn()]
  await session.revert(first)
  await session.unrevert()
  for (const earlier of [third, second, undefined]) {
    expect((await told()).match(/The call .*/g)).toEqual(['The call refund {"what":"a"} is undone.'])
    if (earlier) await session.revert(earlier)
  }
})

test('a fork at the last reply before an undone turn is told of the calls that stay', async () => {
  const { session, turn, told } = await startDesk()
  await turn()
  await session.revert(await turn(call('mail', { what: 'hi' })))
  await turn()
  const [, reply] = await session.messages()
  expect(await told(await session.fork({ messageId: reply.id }))).toContain('mail {"what":"hi"} stays.')
})

test('irreversible may depend on the arguments, and its turn says so as it ends', async () => {
  const undone = []
  const send = tool('send', () => 'ok', { irreversible: ({ now }) => now, undo: ({ args }) => undone.push(args) })
  const { session } = await startDesk({ tools: [send] })
  const run = await session.prompt(stepsOf(call('send', { now: true }), call('send', { now: false })))
  const lasting = [{ reason: 'irreversible', message: 'The call send {"now":true} cannot be undone.' }]
  expect((await run.result).uncovered).toEqual(lasting)
  expect((await session.revert({ messageId: run.messageId })).report.uncovered).toEqual(lasting)
  expect(undone).toEqual([{ now: false }])
})

test('tools that work on files do not stay, and one that only seems to is named in a note', async () => {
  const save = ({ path }, { worktree }) => writeFileSync(join(worktree, path), 'x')
  const own = [tool('save', save), tool('declared', save, { writes: ({ path }) => [path] })]
  const { session, turn, told } = await startDesk({ worktree: scratchDir(), tools: [...workspaceTools(), ...own] })
  const target = await turn(
    write('a', 'a'),
    shell('true'),
    call('declared', { path: 'b' }),
    call('save', { path: 'c' }),
  )
  const { report } = await session.revert(target)
  expect(report).toMatchObject({ complete: true, stays: [], deleted: ['a', 'b', 'c'] })
  expect(report.notes).toContain('Not taken back: anything that save did beyond files.')
  expect(await told()).toContain('you called save.')

  const together = await turn([call('save', { path: 'd' }), call('post')])
  expect(messagesOf((await session.revert(together)).report.stays).join()).toContain('The call post')
})

test('very many calls of one tool are counted, and hide no other', async () => {
  const { session, turn, told } = await startDesk()
  const posts = Array.from({ length: 60 }, (_, what) => call('post', { what }))
  const { report } = await session.revert(await turn(posts, call('mail')))
  expect(messagesOf(report.stays)).toEqual([expect.stringContaining('59 more calls of post'), expect.any(String)])
  expect(await told()).toMatch(/The call mail.*\n- And 10 more calls of post/)
})

test("a call that the provider ran stays or is compensated, also a sub-agent's, unless it only reads", async () => {
  const undone = []
  const own = (id) => ({ type: 'provider', id: `mock.${id}`, inputSchema: z.object({}) })
  const tools = fromAiTools(
    { find: own('web_search'), peek: own('peek'), code: own('code_execution'), file: own('mcp') },
    { peek: { readOnly: true }, file: { undo: ({ details }) => undone.push(details) } },
  )
  const ran = tools.flatMap(({ name }) => [
    { type: 'tool-call', toolCallId: name, toolName: name, input: '{}', providerExecuted: true },
    { type: 'tool-result', toolCallId: name, toolName: name, result: { from: name } },
  ])
  const scripted = scriptedModel(() => 'Done.')
  async function doStream(request) {
    const start = (out) => ran.forEach((part) => void out.enqueue(part))
    return { stream: (await scripted.doStream(request)).stream.pipeThrough(new TransformStream({ start })) }
  }
  const agent = new Agent({ model: { ...scripted, doStream }, tools })
  const desk = await startDesk({ tools: [agentTool(agent, { description: 'Helps' })] })
  for (const next of [undefined, agent]) {
    await desk.deploy(next)
    const { report } = await desk.session.revert(await desk.turn(call('agent', { prompt: 'Go' })))
    expect(messagesOf(report.stays)).toEqual(['The call code {} has no undo, so whatever it did stays.'])
  }
  expect(undone).toEqual([{ from: 'file' }, { from: 'file' }])
})

test.each([
  ['ends', 'Done.'],
  ['breaks off', { text: 'So far', error: new Error('Broken') }],
])('a call that the provider began is listed too, if its reply %s without the result', async (_, reply) => {
  const tools = fromAiTools({ send: { type: 'provider', id: 'mock.mcp', inputSchema: z.object({}) } })
  const scripted = scriptedModel(() => reply)
  async function doStream(request) {
    const begun = { type: 'tool-call', toolCallId: 'c', toolName: 'send', input: '{}', providerExecuted: true }
    const transform = (part, out) =>
      [...(part.type === 'text-start' ? [begun] : []), part].forEach((each) => void out.enqueue(each))
    return { stream: (await scripted.doStream(request)).stream.pipeThrough(new TransformStream({ transform })) }
  }
  const desk = await startDesk({})
  await desk.deploy(new Agent({ model: { ...scripted, doStream }, tools, maxRetries: 0 }))
  const run = await desk.session.prompt('Go')
  await run.result
  const { report } = await desk.session.revert({ messageId: run.messageId })
  expect([report.complete, messagesOf(report.stays)]).toEqual([false, [expect.stringContaining('The call send {}')]])
})

describe("a sibling's failure", () => {
  function setUp() {
    const [began, goOn] = [latch(), latch()]
    const mail = tool(
      'mail',
      (_, { signal }) => {
        began.open()
        return Promise.race([goOn.opened, untilAborted(signal)])
      },
      { irreversible: true },
    )
    const others = [
      tool('fails', () => began.opened.then(() => Promise.reject(new Error('no')))),
      tool('waits', (_, { signal }) => untilAborted(signal)),
      tool('later', () => 'sent', { irreversible: true, exclusive: true }),
    ]
    async function run(tools, ...calls) {
      const run = obedient({ tools: [...tools, ...others] }).run(
        stepsOf([...calls, call('fails'), call('waits'), call('later')]),
      )
      await until(run, 'tool-end', { name: 'waits' })
      goOn.open('sent')
      return callsOf((await run.result).messages)
    }
    return { mail, run }
  }

  test('does not cut an irreversible call, and starts no other', async () => {
    const { mail, run } = setUp()
    const calls = await run([mail], call('mail'))
    expect(calls.map(({ status }) => status)).toEqual(['succeeded', 'failed', 'aborted', 'skipped'])
  })

  test("lets a sub-agent's irreversible call finish, and then ends that sub-agent", async () => {
    const { mail, run } = setUp()
    const helper = { ...agentTool(obedient({ tools: [mail] }), { description: 'Helps' }), exclusive: false }
    const [outer] = await run([helper], call('agent', { prompt: stepsOf(call('mail'), call('mail')) }))
    expect([outer.status, ...callsOf(outer.transcript).map(({ status }) => status)]).toEqual(['aborted', 'succeeded'])
  })
})
