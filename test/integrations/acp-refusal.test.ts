import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { client } from '@agentclientprotocol/sdk'
import { expect, onTestFinished, test } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { createRuntime } from '../../src/exports/session.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { serveAcp } from '../../src/integrations/acp/index.ts'
import { scratchDir } from '../support/scratch.ts'

const WRITE = { calls: [{ name: 'write', args: { path: 'new.txt', content: 'cord' } }] }
const FILTERED = 'Filtered'

/** An editor on an agent whose reply `FILTERED` is ended by the content filter. */
async function editorOn(replies) {
  const scripted = scriptedModel(replies)
  async function doStream(request) {
    const finishReason = replies[scripted.requests.length] === FILTERED && { unified: 'content-filter', raw: 'refusal' }
    const transform = (part, out) =>
      out.enqueue(finishReason && part.type === 'finish' ? { ...part, finishReason } : part)
    return { stream: (await scripted.doStream(request)).stream.pipeThrough(new TransformStream({ transform })) }
  }
  const runtime = await createRuntime({
    agent: new Agent({ model: { ...scripted, doStream }, tools: workspaceTools() }),
    dataDir: scratchDir(),
  })
  const [up, down] = [new TransformStream(), new TransformStream()]
  const attach = async () => ({ mode: 'auto', close: async () => {} })
  const served = serveAcp({ readable: up.readable, writable: down.writable }, { runtime, version: '1', attach })
  onTestFinished(() => served.close().then(() => runtime.close()))
  const said = []
  const { agent } = client({ name: 'test' })
    .onNotification('session/update', ({ params }) => void said.push(params.update.content?.text))
    .connect({ readable: down.readable, writable: up.writable })
  await agent.request('initialize', { protocolVersion: 1 })
  const cwd = scratchDir()
  const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] })
  return {
    runtime,
    session: await runtime.openSession(sessionId),
    written: () => readFileSync(join(cwd, 'new.txt'), 'utf8'),
    said: () => said.join(''),
    lastRequest: () => JSON.stringify(scripted.requests.at(-1).prompt),
    prompt: async (text) =>
      (await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })).stopReason,
  }
}

test('a refused prompt is not sent again, a fork keeps its text, and earlier turns can still be undone', async () => {
  const { runtime, session, prompt, said, lastRequest, written } = await editorOn([
    WRITE,
    'Done.',
    FILTERED,
    FILTERED,
    'Yes.',
  ])
  const reasons = [await prompt('Write it'), await prompt('Taboo 1'), await prompt('Taboo 2'), await prompt('Go on')]
  expect(reasons).toEqual(['end_turn', 'refusal', 'refusal', 'end_turn'])
  expect(lastRequest()).toMatch(/Write it.*Done.*Go on/)
  expect(lastRequest()).not.toMatch(/Taboo|Filtered/)
  const copy = await runtime.openSession(/The session (\S+) keeps it/.exec(said())[1])
  expect(JSON.stringify(await copy.messages())).toContain('Taboo 1')
  expect(written()).toBe('cord')
  await session.revert({ messageId: (await session.messages())[0].id })
  expect(written).toThrow('ENOENT')
})

test('after a refusal the session is still the latest, and the turn before can be undone', async () => {
  const { runtime, session, prompt, written } = await editorOn([WRITE, 'Done.', FILTERED])
  await prompt('Write it')
  await prompt('Taboo')
  expect((await runtime.listSessions()).sessions[0].id).toBe(session.id)
  await session.revert({ messageId: (await session.messages())[0].id })
  expect(written).toThrow('ENOENT')
})

test('a refused first prompt leaves an empty conversation', async () => {
  const { prompt, lastRequest } = await editorOn([FILTERED, 'Hello.'])
  expect([await prompt('Taboo'), await prompt('Hi')]).toEqual(['refusal', 'end_turn'])
  expect(JSON.parse(lastRequest())).toMatchObject([{ role: 'user', content: [{ text: 'Hi' }] }])
})

test('a filtered turn that made calls stays, and is not reported as a refusal', async () => {
  const { prompt, said, lastRequest } = await editorOn([WRITE, FILTERED, 'Yes.'])
  expect([await prompt('Write it'), await prompt('Go on')]).toEqual(['end_turn', 'end_turn'])
  expect(said()).toContain('The turn stays in the conversation, since it made calls.')
  expect(lastRequest()).toContain('Write it')
})
