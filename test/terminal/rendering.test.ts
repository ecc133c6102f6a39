import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { modelFlags, shellCalls } from '../support/cli.ts'
import { filesIn, project } from '../support/project.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux, startPane } from '../support/tmux.ts'

const call = (name, args) => ({ calls: [{ name, args }] })
const LONG_LINE = `const long = [${Array.from({ length: 70 }, (_, at) => at).join(', ')}]`
const REPLY = `## The plan

Use **bold**, \`code\` and [the docs](https://example.com/docs). &#27;]2;hijacked&#7;

1. First
   - nested

> quoted

| name | about |
| --- | --- |
| a | ${'many words '.repeat(12)}|

\`\`\`ts
${LONG_LINE}
  return 1
\`\`\`

Half a **thought** and`
const SOURCE = Array.from({ length: 12 }, (_, at) => `const v${at + 1} = ${at + 1}\n`).join('')

const resize = (pane, columns) => pane.tmux('resize-window', '-x', String(columns), '-y', '24')
/** As a person would copy it: the rows that the terminal itself has wrapped are joined. */
const copied = (pane) => pane.tmux('capture-pane', '-p', '-J', '-S', '-').replace(/ +$/gm, '')

describe.skipIf(!hasTmux).each([80, 200])('what a terminal of %i columns shows', (columns) => {
  async function open(replies, files, ...flags) {
    const made = await project(replies, files)
    const pane = await made.chat(...flags)
    resize(pane, columns)
    pane.send('work')
    return { ...made, pane }
  }

  it('renders a reply as it streams, and keeps it through a resize, a stop and a restart', async () => {
    const { pane, chat } = await open([{ text: REPLY.match(/.{1,7}/gs), hold: true }])
    const screen = await pane.shows('Half a thought and')
    expect(screen).toContain('The plan\n\nUse bold, code and the docs (https://example.com/docs).')
    expect(screen).toContain('\n1. First\n   ◦ nested\n\n│ quoted\n\n┌──────┬─')
    const table = screen.match(/^[┌├└].*|^│.*│$/gm)
    expect(new Set(table.map(({ length }) => length))).toEqual(new Set([columns === 80 ? 79 : 142]))
    expect(copied(pane)).toContain(`─\n${LONG_LINE}\n  return 1\n─`)
    expect(pane.text('styled')).toMatch(/\[35m\S*const\S*\[39m long/)
    expect(pane.tmux('display', '-p', '#{pane_title}')).not.toContain('hijacked')

    resize(pane, 50)
    pane.press('Escape')
    await pane.shows('■ Stopped')
    expect(copied(pane).match(/The plan|return 1|Half a thought and|Esc stops ·/g)).toEqual([
      'The plan',
      'return 1',
      'Half a thought and',
    ])
    pane.send('/exit')
    await pane.shows('[exit 0]')
    expect(await (await chat('-c')).shows('■ Stopped')).toMatch(
      /› work\n\nThe plan\n.*Half a thought and\n\n■ Stopped/s,
    )
  })

  it('numbers the lines of a diff in a result, in belay diff and in a conflict, and shows changed endings', async () => {
    const edit = call('edit', { path: 'a.ts', oldText: 'v10 = 10', newText: 'v10 = 99' })
    const files = { 'a.ts': SOURCE, 'b.txt': 'one\n' }
    const { pane, cwd, dataDir } = await open([edit, shellCalls("printf 'one\\r\\n' > b.txt"), 'Done'], files, '-y')
    const hunk = [' 9  const v9 = 9', '10 -const v10 = 10', '10 +const v10 = 99', '11  const v11 = 11']
    expect(await pane.shows('Tokens')).toContain(hunk.join('\n  '))
    expect(pane.text('styled')).toMatch(/\[35m\S*const\S* v10 = \S*\[7m\S*99/)

    const diff = startPane(['diff', '--data-dir', dataDir], { cwd })
    expect(await diff.shows('[exit 0]')).toContain(hunk.join('\n'))
    expect(diff.text()).toContain('b.txt modified, +1 -1\n1 -one [LF]\n1 +one [CRLF]')

    writeFileSync(join(cwd, 'a.ts'), SOURCE.replace('= 10', '= mine'))
    pane.send('/undo')
    await expect.poll(pane.text).toMatch(/\+ would replace it\n +10 -const v10 = mine\n +\+const v10 = 10/)
    pane.send('o')
    await pane.shows('To get back what was overwritten: /trash restore PATH')
  })

  it('shows each row once of a table that streams into a full window while that is narrowed', async () => {
    const names = Array.from({ length: 40 }, (_, at) => `row${at}`)
    const text = [
      `${'text\n'.repeat(24)}\n| a | b |\n|-|-|\n`,
      ...names.map((name) => `| ${name} | ${'x'.repeat(55)} |\n`),
    ]
    const { pane, mock } = await open([{ text, hold: true }])
    await pane.shows('row39')
    // As when a window is dragged: tmux rewraps its rows at once, but reports a second size only after 250 ms.
    resize(pane, columns + 1)
    resize(pane, 50)
    // Only a frame that is drawn for the new width has cells that wrap.
    await pane.shows('├')
    mock.requests[0].release()
    expect((await pane.shows('Tokens')).match(/│ row\d+/g)).toEqual(names.map((name) => `│ ${name}`))
  })

  it('hides nothing from someone who approves, and logs the turn as waiting', async () => {
    const tall = Array.from({ length: 40 }, (_, at) => `echo ${at}`).join('\n')
    const { pane, belay } = await open([shellCalls(`echo hello${'\n'.repeat(31)}touch\u200b b`), shellCalls(tall)])
    await pane.shows('Run this command?')
    expect(pane.tmux('capture-pane', '-p')).toContain('$ echo hello\n  ⋮ 30 blank lines\n  touch\\u200b b\nRun this')
    expect((await belay('log')).stdout).toContain('work (waiting for approval)')
    pane.send('n')
    expect(await pane.shows('This takes 40 rows. Scroll up')).toContain(`$ ${tall.replaceAll('\n', '\n  ')}`)
  })
})

describe.skipIf(!hasTmux)('what a terminal shows of a turn', () => {
  it('shows the arguments of a call while they stream', async () => {
    const args = '{"path":"notes.md","content":"one\\ntwo\\nthree\\nfour\\nfi'
    const pane = await (await project([{ ...call('write', args), hold: true }])).chat()
    pane.send('work')
    await pane.shows('write notes.md · 5 lines\n  three\n  four\n  fi')
    pane.press('Escape')
    await expect.poll(() => pane.shows('■ Stopped')).not.toContain('three')
  })

  it("counts a sub-agent's calls at a stop, and says which background commands run on", async () => {
    const writes = ['a', 'b', 'c'].map((path) => call('write', { path, content: 'x' }))
    const sleep = (seconds) => call('shell', { command: `sleep ${seconds}`, background: true })
    const held = (text) => ({ text, hold: true })
    const task = [call('task', { prompt: 'go' }), ...writes, shellCalls('touch no'), held('Hm')]
    const { chat } = await project([sleep(600), held('Well'), sleep(700), ...task])
    const pane = await chat('-y', '--deny', 'shell(touch no)')
    pane.send('serve')
    await pane.shows('Well')
    pane.press('Escape')
    await pane.shows('Still running in the background: sleep 600')
    pane.send('work')
    await pane.shows('Hm')
    pane.press('C-c')
    const [, report] = (await pane.shows('No longer running (stopped): sleep 700')).split('■ Force stopped')
    expect(report).toMatch(/finished +write c\n +denied +shell touch no\n.*3 calls finished.\n +1 call was denied/s)
    pane.send(/sleep 600\n.*(\/commands stop \S+)/.exec(report)[1])
    await pane.shows('agent  stopped')
  })

  it('loads no parser and no grammar before the first prompt', async () => {
    const coverage = scratchDir()
    const { mock } = await project([])
    const pane = startPane(modelFlags(mock), { env: { NODE_V8_COVERAGE: coverage } })
    await pane.shows('›')
    pane.send('/exit')
    await pane.shows('[exit 0]')
    const loaded = Object.values(filesIn(coverage))
      .join()
      .match(/(?<="url":")[^"]+/g)
      .join('\n')
    expect(loaded).toContain('terminal/transcript.js')
    expect(loaded).not.toMatch(/node_modules\/(marked|highlight\.js|character-entities)\//)
  })

  it('goes on with a block of code after a command has printed in the middle of it', async () => {
    const { chat, mock } = await project([{ text: ['```\n# one\n# t', 'wo\n```\n**end**'], hold: 2 }])
    const pane = await chat()
    pane.send('work')
    await pane.shows('# t')
    pane.send('/nonsense')
    await pane.shows('no command')
    mock.requests[0].release()
    expect(await pane.shows('Tokens')).toMatch(/─\n# one\n.*no command.*\n# two\n─+\nend\n/s)
  })

  it('keeps the marks that stand in for colour under NO_COLOR, and raw Markdown in a pipe', async () => {
    const reply = '# Title\n\n- **a** `b`\n\n```js\nconst c\n```'
    const { mock, run } = await project([reply, reply])
    const pane = startPane(['run', 'work', ...modelFlags(mock)], { env: { NO_COLOR: '1' } })
    expect(await pane.shows('[exit 0]')).toContain('# Title\n\n• **a** `b`\n\n── js ──')
    expect(pane.text('styled')).not.toContain('\x1b')
    expect((await run('work')).stdout).toBe(`${reply}\n`)
  })
})
