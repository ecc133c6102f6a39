import { createTwoFilesPatch } from 'diff'
import fc from 'fast-check'
import { createElement } from 'react'
import { renderToStaticMarkup } from 'react-dom/server'
import ReactMarkdown from 'react-markdown'
import remarkGfm from 'remark-gfm'
import { describe, expect, it } from 'vitest'
import { diffRows } from '../../web/belay.ts'
import { delayOf, endingOf } from '../../web/state/account.ts'
import { markdownBlocks, openCode } from '../../web/state/blocks.ts'
import { outputOf, stateOf } from '../../web/state/calls.ts'
import { applyLive, NOT_LOADED } from '../../web/state/live.ts'
import { turnsFrom, undoneParts } from '../../web/state/turns.ts'

const SEEDED = { seed: 7, numRuns: 200 }
const linesOf = (...choices) => fc.array(fc.constantFrom(...choices), { maxLength: 12, size: 'max' })
const message = (role, at) => ({ id: `m${at}`, role, parts: [{ id: `p${at}`, type: 'text', text: 'x' }] })

describe("the web chat's state", () => {
  it('cuts Markdown into blocks that render as the whole does', () => {
    const html = (text) =>
      renderToStaticMarkup(createElement(ReactMarkdown, { remarkPlugins: [remarkGfm] }, text)).replace(/\n+(?=<)/g, '')
    const lines = linesOf('', '', '', 'text', '- item', '1. item', '  more', '```', '````', '~~~', '> quote', '# title')
    fc.assert(
      fc.property(lines, (all) => {
        const text = all.join('\n')
        expect(markdownBlocks(text).map(html).join('')).toBe(html(text))
      }),
      SEEDED,
    )
    expect(markdownBlocks('a\n\n```\nb\n\nc\n```\n\nd')).toHaveLength(3)
    expect(markdownBlocks('[a]\n\n[a]: /b')).toHaveLength(1)
    expect(markdownBlocks('```ts\n  [key: string]: unknown\n```\nafter')).toHaveLength(2)
  })

  it('keeps a notice past the end of its turn, once, unless the conversation shows it', () => {
    const notice = (code, message) => ({ type: 'notice', code, message })
    const events = [notice('a', 'A'), notice('a', 'A'), notice('request-simplified', 'B'), { type: 'finish' }]
    const live = events.reduce(applyLive, NOT_LOADED)
    expect(live.notices).toEqual(['A'])
    expect(applyLive(live, { type: 'run-start' }).notices).toEqual([])
  })

  it('finds the code that a text ends in, and loses none of its lines', () => {
    const lines = fc.array(fc.constantFrom('', 'code', '  more', '```', '~~~'), {
      minLength: 1,
      maxLength: 70,
      size: 'max',
    })
    fc.assert(
      fc.property(lines, fc.constantFrom('', '   '), (all, indent) => {
        const text = ['1. Run:', ...['````js title', ...all].map((line) => indent + line)].join('\n')
        const { pieces, ...rest } = openCode(text)
        expect(rest).toEqual({ before: '1. Run:', opening: '````js', language: 'js' })
        expect(pieces.join('\n')).toBe(all.join('\n'))
        expect(openCode(`${text}\n${indent}\`\`\`\``)).toBeUndefined()
      }),
      SEEDED,
    )
    expect(openCode('1. ```js\n   a\n   ```\n2. Next')).toBeUndefined()
    expect(openCode('- a\n  - b\n    ```js\n    c').pieces).toEqual(['c'])
    expect(openCode('```md\n- ```\n    ```').pieces).toEqual(['- ```\n    ```'])
    expect(openCode('```inline``` code')).toBeUndefined()
  })

  it('numbers the rows of a diff as the files are, even rows that look like headers', () => {
    const lines = linesOf('a', 'b', '', '-- comment', '++ more', '@@ -1 +1 @@')
    fc.assert(
      fc.property(lines, lines, (before, after) => {
        const [from, to] = [before, after].map((all) => all.map((line) => `${line}\n`).join(''))
        const rows = diffRows(createTwoFilesPatch('a', 'b', from, to, '', '', { context: 1 }))
        for (const row of rows) {
          if (row.before) expect(row.text).toBe(before[row.before - 1])
          if (row.after) expect(row.text).toBe(after[row.after - 1])
        }
        const total = (kind) => rows.filter((row) => row.kind === kind).length
        expect(total('added') - total('removed')).toBe(after.length - before.length)
      }),
      SEEDED,
    )
  })

  it('pages from any message, also inside a turn', () => {
    fc.assert(
      fc.property(linesOf('user', 'assistant'), fc.nat(), (roles, at) => {
        const messages = roles.map(message)
        const from = at % (messages.length || 1)
        const shown = turnsFrom(messages, from).flatMap((turn) => turn.messages.slice(turn.hidden))
        expect(shown).toEqual(messages.slice(from))
      }),
      SEEDED,
    )
  })

  it('dims only what an undo takes back, and nothing for a mark whose messages are gone', () => {
    const messages = ['user', 'assistant'].map(message)
    messages[1].parts.push({ id: 'patch', type: 'patch', calls: [], changes: [] })
    const undone = (mark) => [...undoneParts(messages, { messageId: 'm0', ...mark })]
    expect(undone({})).toEqual(['p0', 'p1', 'patch'])
    expect(undone({ only: 'files' })).toEqual(['patch'])
    expect(undone({ only: 'conversation' })).toEqual(['p0', 'p1'])
    expect(undone({ messageId: 'gone' })).toEqual([])
    expect(undone({ messageId: 'm1', partId: 'gone' })).toEqual([])
  })

  it('says that a reply was cut only if it had begun, and says when a turn ends with none', () => {
    const step = (text, reason) => [
      {
        role: 'assistant',
        parts: [
          { type: 'text', text },
          { type: 'step-finish', reason },
        ],
      },
    ]
    expect(endingOf(step('Half', 'interrupted'), { status: 'stopped' }).detail).toBe('The reply was cut short.')
    expect(endingOf(step('', 'interrupted'), { status: 'stopped' }).detail).toBe('The model had not yet replied.')
    expect(endingOf(step('\n', 'stop'), { status: 'completed' }).title).toBe('No reply')
    expect(endingOf(step('Half', 'length'), { status: 'completed' }).title).toBe('Cut short')
    expect(endingOf(step('Half', 'other'), { status: 'completed' }).detail).toMatch(/may not be whole/)
    expect(endingOf(step('Hi', 'stop'), { status: 'completed' })).toBeUndefined()
  })

  it('tells of a retry until the reply begins', () => {
    const retrying = applyLive(NOT_LOADED, {
      type: 'retry',
      attempt: 2,
      delayMs: 39_500,
      message: 'Overloaded',
      discarded: [],
    })
    expect(delayOf(retrying)).toEqual({ title: 'Retry 2, after a wait of 40 s', detail: 'Overloaded' })
    expect(delayOf(applyLive(retrying, { type: 'text-delta' }))).toBeUndefined()
  })

  it('shows output as a terminal leaves it', () => {
    expect(outputOf({ content: '\x1b[32mok\x1b[0m\r\n10%\r100%\r\n' })).toBe('ok\n100%')
  })
})

it('keeps the same state when a new connection repeats it, so that a page that polls asks for nothing else', () => {
  const updated = (title) => ({ type: 'session.updated', info: { title }, waiting: [], permissions: {} })
  const live = applyLive(NOT_LOADED, updated('Plan'))
  expect(applyLive(live, updated('Plan'))).toBe(live)
  expect(applyLive(live, updated('Other')).info).toEqual({ title: 'Other' })
})

it('names what a stop waits for by the approved arguments, on one line and with nothing hidden', () => {
  const [args, approval] = [{ command: 'asked' }, { args: { command: 'a\n\u202eb' } }]
  const messages = [{ role: 'assistant', parts: [{ type: 'tool', name: 'shell', status: 'running', args, approval }] }]
  expect(delayOf({ ...NOT_LOADED, status: 'stopping', messages }).detail).toBe('Still finishing: shell a ↵ \\u202eb')
})

it("tells a call that waits for a client's result from one that is queued", () => {
  const calls = [{ status: 'pending', resultRequest: 'req_1' }, { status: 'pending' }]
  expect(calls.map((call) => stateOf(call, false, false))).toEqual(['on-client', 'pending'])
})
