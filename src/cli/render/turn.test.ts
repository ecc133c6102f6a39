import { expect, test } from 'vitest'
import { Agent } from '../../agent/index.ts'
import { scriptedModel } from '../../testing/index.ts'
import { renderTurn } from './turn.ts'

/** What is printed for a turn with this reply, if the provider adds `parts` to it. */
async function printed(reply, parts = []) {
  const lines = []
  const ignore = () => {}
  const output = { prose: ignore, endProse: ignore, gap: ignore, live: ignore }
  const render = renderTurn(
    { ...output, print: (text) => lines.push(text), printClipped: (some) => lines.push(...some) },
    'no-keys',
  )
  for await (const event of new Agent({ model: scriptedModel([reply, 'Done']) }).run('go')) {
    if (event.type === 'step-finish') for (const part of parts.splice(0)) render({ ...event, type: 'part', part })
    render(event)
  }
  return lines
}

test("lists each of a reply's sources once, as text and with its address", async () => {
  const page = { type: 'source', sourceType: 'url', url: 'https://a.example/x', title: 'A\n\x1b[2Jpage' }
  const sources = [page, page, { type: 'source', sourceType: 'document', title: 'Manual' }]
  const parts = sources.map((source, at) => ({ ...source, id: `part-${at}` }))
  expect(await printed('See', parts)).toEqual(['Sources:\n  1. A page https://a.example/x\n  2. Manual'])
})

test('marks a call that leaves the sandbox, ahead of its command', async () => {
  const calls = [{ name: 'shell', args: { command: 'id', unsandboxed: true } }]
  expect((await printed({ calls }))[0]).toMatch(/shell \[outside the sandbox\] id$/)
})
