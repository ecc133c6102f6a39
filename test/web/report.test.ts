import { chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { createApp, listen } from '../../src/server/index.ts'
import { scriptedModel } from '../../src/testing/index.ts'
import { modelFlags } from '../support/cli.ts'
import { startMock } from '../support/mock/index.ts'
import { tool } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { startNetwork } from './network.ts'
import { CHROMIUM, call, eventually, openTab, startServe, startServer, useBrowser } from './support.ts'

const shell = (command, more) => call('shell', { command, ...more })
const write = (path, content) => call('write', { path, content })

describe.skipIf(!CHROMIUM)('what the page shows of the runtime, in Chromium', () => {
  const open = useBrowser()

  async function chat(replies, options) {
    const server = await startServer(replies, options)
    const tab = await open(server.link)
    await tab.say('Go')
    return { server, ...tab, approval: tab.page.getByRole('region', { name: 'Approval' }) }
  }

  it("counts a stopped sub-agent's calls, and denied ones", async () => {
    const steps = ['a', 'b', 'c', 'd'].map((name) => ({ calls: [write(name, name)] }))
    const replies = [{ calls: [call('task', { prompt: 'Write' })] }, ...steps, { text: 'Thinking on', hold: true }]
    const { approval, button, sees } = await chat(replies, { mode: 'ask' })
    await approval.getByText('Creates a.').waitFor()
    await button('Deny').click()
    await approval.getByText('Creates b.').waitFor()
    await button('Always').click()
    await sees('Thinking on')
    await button('Stop').click()
    await sees(/\. 3 calls finished\. 1 call was denied\. 1 call may have partly run\.$/)
  })

  it('shows background commands after a stop and a reload, in five tabs, and ends one through a lost request', async () => {
    const serve = shell('echo $$ > pid; echo ready; until [ -e more ]; do sleep 0.1; done; echo later; sleep 600', {
      background: true,
    })
    const replies = [
      { calls: [serve, shell('echo broken; exit 3', { background: true })] },
      { text: 'Waiting', hold: true },
    ]
    const { server, page, button, sees, outcomes } = await chat(replies)
    await sees('Waiting')
    const others = await Promise.all([1, 2, 3, 4].map(() => openTab(page.context(), page.url())))
    await Promise.all(others.map((tab) => tab.sees('Background: running')))
    await button('Stop').click()
    await sees('Stopped. The reply was cut short. 1 call finished. 1 background command is still running.')
    await Promise.all(others.slice(1).map((tab) => tab.page.close()))

    await page.reload()
    await eventually(outcomes).toEqual(['Background: running', 'Background: exited with 3'])
    const commands = page.getByRole('list', { name: 'Background commands' })
    await commands.getByRole('button', { name: /exited with 3$/ }).click()
    await commands.getByRole('button', { name: /running$/ }).click()
    await eventually(() => commands.locator('pre').allInnerTexts()).toEqual(['broken', 'ready'])
    writeFileSync(join(server.root, 'more'), '')
    await eventually(() => commands.locator('pre').allInnerTexts()).toEqual(['broken', 'ready\nlater'])

    const pid = Number(readFileSync(join(server.root, 'pid'), 'utf8'))
    const end = commands.getByRole('button', { name: /^End / })
    await page.route('**/commands/*/stop', (route) => route.abort(), { times: 1 })
    await end.click()
    await sees('It could not be ended.')
    expect(isRunning(pid)).toBe(true)
    await end.dblclick()
    await eventually(outcomes).toEqual(['Background: stopped', 'Background: exited with 3'])
    expect(isRunning(pid)).toBe(false)
    await others[0].sees('The reply was cut short. 2 calls finished.')
  })

  it('hides nothing from someone who approves, and says when a call does not fit', async () => {
    const commands = [
      `echo hello${'\n'.repeat(31)}rm\u200b\u202e x${' '.repeat(900)}; rm y`,
      `echo ${'x'.repeat(9_000)}; rm z`,
    ]
    const many = Object.fromEntries(Array.from({ length: 60 }, (_, at) => [`key${at}`, at]))
    const calls = [...commands.map((command) => shell(command)), call('deploy', { ...many, unsandboxed: true })]
    const replies = [...calls.map((each) => ({ calls: [each] })), 'Done']
    const { approval, button, dialog, sees } = await chat(replies, { mode: 'ask', more: [tool('deploy', () => 'ok')] })
    await eventually(() => approval.locator('dd').allTextContents()).toEqual([
      'echo hello\n30 blank lines\nrmU+200BU+202E x900 spaces; rm y',
    ])
    expect(await approval.locator('.approval-body').evaluate((body) => body.scrollHeight - body.clientHeight)).toBe(0)
    expect(await button('Show all').count()).toBe(0)
    await button('Deny').click()

    await approval.getByText('Only part of it is in view.').waitFor()
    await button('Show all').click()
    expect(await dialog.locator('dd').textContent()).toBe(commands[1])
    await button('Deny', dialog).click()

    await approval.getByText('Allow this deploy call outside the sandbox?').waitFor()
    await approval.getByText('Only part of it is in view.').waitFor()
    await button('Allow').click()
    await sees('Done')
    await sees(/^outside the sandbox$/)
  })

  it('shows what a write replaces, but no secret, and sends one answer while that is slow', async () => {
    const files = { '.gitignore': '.env\n', '.env': 'SECRET\n', a: 'same\nold\n' }
    const replies = [{ calls: [write('a', 'same\nnew\n')] }, { calls: [write('.env', 'PUBLIC\n')] }, 'Done']
    const { page, approval, button } = await chat(replies, { files, mode: 'ask' })
    await approval.getByText('Replaces all of a.').waitFor()
    expect(await approval.getByRole('row').allTextContents()).toEqual(['11same', '2−old', '2+new'])
    const held = []
    await page.route('**/permissions/*', (route) => held.push(route))
    await button('Allow').click()
    await button('Deny').click({ force: true })
    await eventually(() => held.length).toBe(1)
    await held[0].continue()
    await approval.getByText(/may hold secrets/).waitFor()
    expect([held.length, await approval.textContent()]).toEqual([1, expect.stringContaining('PUBLIC')])
    expect(await page.content()).not.toContain('SECRET')
  })

  it('shows approvals after kill -9 and a restart, and Always answers all that it covers', async () => {
    const [cwd, dataDir] = [scratchDir({ a: 'old\n' }), scratchDir()]
    const calls = [write('a', 'new\n'), write('b', 'b\n'), shell('touch c')]
    const mock = await startMock('openai-compatible', [{ calls }, 'All done'])
    const flags = ['--durable', '--cwd', cwd, '--data-dir', dataDir, '--permission-mode', 'ask', ...modelFlags(mock)]
    const serve = () => startServe(flags, { env: { BELAY_TOKEN: 'a-token-that-outlives-the-server' } })
    const first = await serve()
    const network = await startNetwork(first)
    const { page, say, sees, button } = await open(network.link)
    await say('Go')
    await sees('2 more waiting')
    first.child.kill('SIGKILL')
    await first.ended
    await sees('Reconnecting')
    network.leadTo(await serve())
    await page.getByText('Reconnecting').waitFor({ state: 'detached' })
    await sees('2 more waiting')
    await page.reload()
    await sees('Replaces all of a.')
    await button('Always').click()
    await page.getByRole('region', { name: 'Approval' }).getByText('touch c').waitFor()
    await eventually(() => existsSync(join(cwd, 'b'))).toBe(true)
    await page.reload()
    await button('Deny').click()
    await sees('All done')
    expect([readFileSync(join(cwd, 'a'), 'utf8'), existsSync(join(cwd, 'c'))]).toEqual(['new\n', false])
  })

  it('shows a file growing as its arguments stream, and then the sources of the reply', async () => {
    const rest = scriptedModel(['Written'])
    let reply
    const doStream = async (request) =>
      reply ? rest.doStream(request) : { stream: new ReadableStream({ start: (controller) => (reply = controller) }) }
    const runtime = await startRuntime(new Agent({ model: { ...rest, doStream }, tools: workspaceTools() }))
    const token = 'a-token-for-this-test-alone'
    const listener = await listen(createApp({ runtime, token, root: scratchDir() }), '127.0.0.1', 0)
    onTestFinished(() => listener.drain(() => runtime.close()))
    const { page, say, sees, outcomes } = await open(`http://127.0.0.1:${listener.port}/#token=${token}`)
    await say('Go')
    await eventually(() => reply).toBeDefined()

    const pieces = ['{"path":"poem.txt","content":"one\\ntw', 'o\\nthree\\u00', 'e9"}']
    const card = page.getByLabel('write call', { exact: true })
    reply.enqueue({ type: 'tool-input-start', id: 'c', toolName: 'write' })
    reply.enqueue({ type: 'tool-input-delta', id: 'c', delta: pieces[0] })
    await eventually(() => card.allTextContents()).toEqual(['write poem.txt Preparing, 2 linesone\ntw'])
    reply.enqueue({ type: 'tool-input-delta', id: 'c', delta: pieces[1] })
    await eventually(() => card.allTextContents()).toEqual(['write poem.txt Preparing, 3 linesone\ntwo\nthree'])

    const source = (id, url, title) => reply.enqueue({ type: 'source', sourceType: 'url', id, url, title })
    reply.enqueue({ type: 'tool-call', toolCallId: 'c', toolName: 'write', input: pieces.join('') })
    source('1', 'https://example.com/poems', '<b>Poems</b>')
    source('2', 'https://example.com/poems', '<b>Poems</b>')
    source('3', 'javascript:alert(1)')
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } }
    reply.enqueue({ type: 'finish', finishReason: { unified: 'tool-calls' }, usage })
    reply.close()
    await sees('Written')
    expect(await outcomes()).toEqual(['Succeeded'])
    const sources = page.getByRole('list', { name: 'Sources' })
    expect(await sources.getByRole('listitem').allInnerTexts()).toEqual([
      '<b>Poems</b> example.com',
      'javascript:alert(1)',
    ])
    expect(await sources.getByRole('link').evaluateAll((links) => links.map(({ href }) => href))).toEqual([
      'https://example.com/poems',
    ])
  })

  it('shows a change of line endings, of a last newline, of a mode and of a Latin-1 byte', async () => {
    const command = String.raw`printf 'a\n' > endings; printf a > last; printf 'caf\350\n' > latin; chmod +x mode; echo b > mode`
    const server = await startServer([{ calls: [shell(command)] }, 'Done'], {
      files: { endings: 'a\r\n', last: 'a\n', mode: 'a\n' },
    })
    writeFileSync(join(server.root, 'latin'), 'caf\xe9\n', 'latin1')
    chmodSync(join(server.root, 'mode'), 0o644)
    const { page, say } = await open(server.link)
    await say('Go')
    const files = page.getByLabel('Changed files', { exact: true })
    for (const name of [/^endings/, /^last/, /^latin/, /^mode/]) await files.getByRole('button', { name }).click()
    expect(await files.getByRole('table').allTextContents()).toEqual([
      '1−aCRLF1+aLF',
      '1−a1+aNo newline at end of file',
      '1−caf\\xE91+caf\\xE8',
      'old mode 100644new mode 1007551−a1+b',
    ])
  })

  it('folds a long prompt, and keeps undone text readable in both themes', async () => {
    const prompt = Array.from({ length: 3_000 }, (_, at) => `line ${at + 1}`).join('\n')
    const replies = [
      { reasoning: 'Hm', calls: [write('a', 'a\n')] },
      'See [this](https://example.com) and\n```js\nconst a = 1 // one\n```',
    ]
    const { client, link } = await startServer(replies)
    await client.prompt((await client.createSession()).id, { text: prompt })
    const { page, button, dialog, conversation } = await open(link)
    await page.locator('.session a').click()
    await button('Show all 3,000 lines').click()
    await conversation.getByText(/line 3000$/).waitFor()
    await button('Show less').click()
    expect(await conversation.locator('.bubble p').innerText()).toMatch(/\nline 10…$/)

    await button('Undo').click()
    await button('Undo', dialog).click()
    await button('Redo').waitFor()
    for (const name of [/^write/, /^a added/]) await conversation.getByRole('button', { name }).click()
    // The turn's files are marked only once its log has come.
    await conversation.locator('.changes[data-undone]').waitFor()
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme })
      const ratios = await page.evaluate(contrastsOfUndoneText)
      expect(ratios.length).toBeGreaterThan(15)
      expect(ratios.filter(([, ratio]) => !(ratio >= 4.5))).toEqual([])
    }
  })
})

/** Runs in the page. It paints each text's backgrounds, and then its colour, and compares the two as WCAG does. */
function contrastsOfUndoneText() {
  // A colour that is still fading in would be measured half way.
  for (const animation of document.getAnimations()) animation.cancel()
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true })
  function luminanceAfter(colour, opacity) {
    Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1)
    const linear = (value) => (value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4)
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
  }
  const hasText = ({ childNodes }) => [...childNodes].some((node) => node instanceof Text && node.data.trim())
  return [...document.querySelectorAll('[data-undone] *')].filter(hasText).map((element) => {
    const styles = []
    for (let at = element; at; at = at.parentElement) styles.unshift(getComputedStyle(at))
    const behind = styles.map(({ backgroundColor }) => luminanceAfter(backgroundColor, 1)).at(-1)
    const text = luminanceAfter(
      styles.at(-1).color,
      styles.reduce((all, { opacity }) => all * opacity, 1),
    )
    return [element.textContent, Math.max(text / behind, behind / text)]
  })
}
