import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { createClient } from '../../src/client/index.ts'
import { newId } from '../../src/messages/index.ts'
import { explain } from '../../web/state/explain.ts'
import { scratchDir } from '../support/scratch.ts'
import { call, startServer } from './support.ts'

describe('an error on the page', () => {
  it("is a real refusal in the page's words, with no id", async () => {
    const replies = [{ calls: [call('write', { path: 'a', content: 'agent' })] }, 'Done', { hold: true }]
    const { client, runtime, root, url } = await startServer(replies)
    const { id } = await client.createSession()
    const session = await runtime.openSession(id)
    await (await session.prompt('Go')).result
    const [{ messageId }] = await session.log()
    writeFileSync(join(root, 'a'), 'mine')
    const refusal = (request) => request.then(expect.unreachable, explain)

    expect(await refusal(client.revert(id, { messageId }))).toMatch(/way in a\. Choose “Leave as is” or “Overwrite”/)
    expect(await refusal(client.getSession(newId('ses')))).toMatch(/^This session is not on the server/)
    expect(await refusal(client.fork(id, { messageId: newId('msg') }))).toMatch(/^That message is no longer/)
    expect(await refusal(createClient({ baseUrl: url }).config())).toMatch(/sign in again/)
    await client.prompt(id, { text: 'Hold' })
    expect(await refusal(client.deleteSession(id))).toMatch(/^The session is still working/)
  })

  it('still names the background commands that a refused undo has ended', async () => {
    const ready = join(scratchDir(), 'ready')
    const watcher = `trap 'echo bye > a; exit' TERM; : > ${ready}; sleep 600 & wait`
    const { client, runtime } = await startServer([
      { calls: [call('shell', { command: watcher, background: true })] },
      { calls: [call('shell', { command: `until [ -e ${ready} ]; do sleep 0.01; done; echo agent > a` })] },
      'Done',
    ])
    const { id } = await client.createSession()
    const run = await (await runtime.openSession(id)).prompt('Go')
    await run.result
    const request = { messageId: run.messageId, onConflict: 'overwrite' }
    const { token } = await client.previewRevert(id, request)
    expect(await client.revert(id, { ...request, expect: token }).then(expect.unreachable, explain)).toMatch(
      /no file was touched.* The background command "trap .*" has been ended all the same\.$/,
    )
  })

  it.each([
    [{ code: 'new-code', message: `The session "${newId('ses')}" has no worktree.` }, 'The session has no folder.'],
    [{ code: 'model-error', message: 'No credit left for org_1' }, 'No credit left for org_1'],
    [{ code: 'constructor', message: 'A code is only text.' }, 'A code is only text.'],
    [undefined, 'undefined'],
  ])('keeps the cause of %j', (error, words) => {
    expect(explain(error)).toBe(words)
  })
})
