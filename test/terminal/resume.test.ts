import { readdirSync, realpathSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { Agent } from '../../src/agent/index.ts'
import { createRuntime } from '../../src/session/index.ts'
import { SqliteStore } from '../../src/store/index.ts'
import { scriptedModel } from '../../src/testing/index.ts'
import { workspaceTools } from '../../src/tools/index.ts'
import { shellCalls } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { project } from '../support/project.ts'
import { hasTmux, WIDTHS } from '../support/tmux.ts'

const WAIT = 'echo $((6*7)); until [ -e go ]; do sleep 0.05; done'

/** Leaves a session whose turn waits for approvals, as a durable server does when it ends. */
async function park({ cwd, dataDir }, prompt, commands, queued) {
  const model = scriptedModel([shellCalls(...commands)])
  const agent = new Agent({ model, tools: workspaceTools(), permissions: { durable: true } })
  const runtime = await createRuntime({ dataDir, agent })
  const session = await runtime.createSession({ worktree: realpathSync(cwd) })
  expect((await (await session.prompt(prompt)).result).status).toBe('waiting')
  if (queued) await session.prompt(queued, { whenBusy: 'queue' })
  await runtime.close()
}

describe.skipIf(!hasTmux).each(WIDTHS)('sessions and models at %i columns', (columns) => {
  it('renames a session, marks forks and busy ones, and resumes one with its recap', async () => {
    const replies = ['Red', { text: 'Elsewhere', hold: true }, 'Still red']
    const { chat, mock, open, start } = await project(replies, {}, { columns })
    const pane = await chat()
    pane.send('/resume')
    await pane.shows('This folder has no other session.')
    pane.send('apples')
    await pane.shows('Tokens')
    pane.send('/rename Pommes à cuire')
    await pane.shows('now called: Pommes à cuire')
    await (await (await open()).fork()).update({ title: 'Cider' })
    await start('berries').printed('Elsewhere')

    pane.send('/new')
    pane.send('/resume')
    expect(await pane.shows('Resume which')).toMatch(/❯ berries +.* · busy\n +Cider +.* · fork\n +Pommes à cuire +\w/)
    pane.press('Enter')
    await pane.shows('The session is busy with a turn in another process.')
    pane.send('/resume')
    await pane.shows('Resume which')
    pane.send('pomme')
    await expect.poll(() => pane.shows('Continuing')).toMatch(/Continuing ses_\S+\n+› apples\n+ *Red/)
    pane.send('and now?')
    await pane.shows('Still red')
    expect(mock.requests[2].text).toContain('apples')
  })

  it('asks the questions of a parked turn and goes on with it, or stops it at Esc', async () => {
    const place = await project(['Both handled', 'Queue handled'], {}, { columns })
    await park(place, 'older', ['touch never'], 'after older')
    await park(place, 'newer', ['touch a', 'touch b'])
    const glance = await place.chat('--continue')
    await glance.shows('$ touch a')
    glance.press('C-d')
    expect(await glance.shows('[exit 0]')).not.toMatch(/✗|■/)
    const pane = await place.chat('--continue')
    expect(await pane.shows('$ touch a')).toContain('waits for 2 approvals')
    pane.send('after newer')
    await pane.shows('queued: after newer')
    pane.send('y')
    await pane.shows('$ touch b')
    pane.send('n')
    await expect.poll(() => pane.shows('Queue handled')).toMatch(/✓ shell touch a.*Both handled.*› after newer/s)
    await expect.poll(() => pane.text()).toMatch(/Queue handled\n+Tokens/)
    expect(pane.text()).not.toContain('■')

    pane.send('/resume')
    await pane.shows('waits for an answer')
    pane.press('Enter')
    await pane.shows('$ touch never')
    pane.press('Escape')
    await pane.shows('■ Stopped\n  skipped   shell touch never')
    await pane.shows('› after older')
    expect(readdirSync(place.cwd)).toEqual(['a'])
    expect((await place.list()).map(({ status }) => status.type)).toEqual(['idle', 'idle'])
  })

  it('hands back what a killed server had queued, once its parked turn has ended here', async () => {
    const place = await project(['Handled'], {}, { columns })
    await park(place, 'work', ['touch a'])
    // A server that is killed leaves its prompts queued, where one that is closed marks them as unsent.
    const store = new SqliteStore(join(place.dataDir, 'sessions.db'))
    const [{ id }] = await place.list()
    const waiting = ['one', 'two'].map((input) => ({
      id: `msg_${input}`,
      runId: `run_${input}`,
      input,
      state: 'queue',
    }))
    await store.update(id, (record) => ({ record: { ...record, waiting } }))
    await store.close()
    const pane = await place.chat('--continue')
    expect(await pane.shows('$ touch a')).toContain('queued: one\nqueued: two')
    pane.send('y')
    expect(await pane.shows('› one\n  two')).not.toContain('queued:')
    pane.press('C-c', 'Up', 'Up', 'Up')
    await expect.poll(() => pane.text()).toMatch(/› work$/)
  })

  it('takes a queued prompt back at Up, and shows a background command for as long as it runs', async () => {
    const serve = { calls: [{ name: 'shell', args: { command: 'exec sleep 600', background: true } }] }
    const { cwd, chat, mock } = await project([serve, shellCalls(WAIT), 'Done', 'Next'], {}, { columns })
    const pane = await chat('-y')
    pane.send('work')
    await pane.shows('\n  42')
    pane.send('wanted')
    pane.send('mistake')
    await pane.shows('queued: mistake')
    pane.press('Up')
    expect(await pane.shows('› mistake')).not.toContain('queued: mistake')
    pane.press('C-u')
    writeFileSync(join(cwd, 'go'), '')
    await pane.shows('Next\n\nTokens')
    const [command] = /\/commands stop \S+/.exec(await pane.shows('is running: exec sleep 600'))
    pane.send(command)
    await pane.hides('is running: exec sleep 600')
    expect(mock.requests.map(({ text }) => text.includes('mistake'))).toEqual([false, false, false, false])
  })

  it('switches the model for the next turn, and keeps the old one after a mistake', async () => {
    const { chat, mock } = await project(['One', 'Two', 'Three'], {}, { columns })
    const other = await startMock('openai-compatible', ['Other'])
    const pane = await chat('--context-window', '90000')
    pane.send('/model nonsense')
    await pane.shows('names no model')
    pane.send('/model anthropic/some')
    await pane.shows('Set ANTHROPIC_API_KEY.\nThe model is still openai-compatible/')
    pane.send('first')
    await pane.shows('One\n\nTokens')
    pane.send('/model openai-compatible/small')
    pane.send('second')
    expect(await pane.shows('Two\n\nTokens')).toContain('context window does not apply')
    pane.send(`/model openai-compatible/far --base-url ${other.url}`)
    pane.send('third')
    await pane.shows('Other\n\nTokens')
    pane.send('/model')
    await expect.poll(() => pane.shows('Which model?')).toMatch(/❯ openai-compatible\/far +current/)
    pane.press('Home', 'Enter')
    await pane.shows('90000')
    pane.send('fourth')
    await pane.shows('Three')
    expect(mock.requests.map(({ body }) => body.model)).toEqual([mock.modelId, 'small', mock.modelId])
    expect(other.requests.map(({ body }) => body.model)).toEqual(['far'])
  })
})
