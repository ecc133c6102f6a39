import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, vi } from 'vitest'
import { newId, textOf } from '../../src/messages/index.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { startNetwork } from './network.ts'
import { CHROMIUM, call, eventually, openTab, PAUSE, startServe, startServer, useBrowser, WAIT_MS } from './support.ts'

const shell = (command) => call('shell', { command })
const write = (path, content) => call('write', { path, content })
const edit = (path, oldText, newText) => call('edit', { path, oldText, newText })
const read = (server, path) => readFileSync(join(server.root, path), 'utf8')
const exists = (server, path) => existsSync(join(server.root, path))

async function stored({ client }) {
  const { sessions } = await client.listSessions()
  return (await client.messages(sessions[0].id)).map(textOf)
}

describe.skipIf(!CHROMIUM)('the web chat, in Chromium', () => {
  const open = useBrowser()

  async function chat(replies, options) {
    const server = await startServer(replies, options)
    return { server, ...(await open(server.link)) }
  }

  it('shows what a refused request lost, as text, also after a reload', async () => {
    const refusal = Object.assign(new Error('Invalid schema for function "read": <b>no</b>'), { statusCode: 400 })
    const { page, say, sees } = await chat([{ error: refusal }, 'Hello'])
    await say('Hi')
    await sees('Hello')
    await page.reload()
    await sees('<b>no</b>). It was sent again with a simpler schema for the tool read.')
  })

  describe('signing in', () => {
    it('follows the link that belay serve prints, cleans the address, and plays a suggestion', async () => {
      const { link } = await startServe(['--model', 'demo'])
      const { page, sees, button } = await open(link)
      await sees('What shall we work on?')
      await eventually(() => page.url()).toBe(link.split('#')[0])
      await page.getByRole('button', { name: /review the cart/i }).dblclick()
      await button('Reasoning').waitFor()
      expect(
        await page
          .getByRole('main')
          .getByText(/^review the cart/i)
          .and(page.locator('p, .queue .clip'))
          .count(),
      ).toBe(1)
      await page.getByRole('columnheader', { name: 'Should give' }).waitFor()
    })

    it('has a demo prompt that shows an abandoned tool, and answers any other with a list', async () => {
      const { link } = await startServe(['--model', 'demo'])
      const { page, say, sees, button, outcomes, conversation } = await open(link)
      await page.getByRole('button', { name: /call the supplier/i }).click()
      await sees('deaf to its signal')
      for (const _ of ['stop', 'force']) await page.keyboard.press('Escape')
      await eventually(outcomes).toEqual(['Abandoned'])
      await button('Undo').waitFor()
      await say('hello')
      await conversation.getByRole('listitem').getByText('delegate the build').waitFor()
    })

    it('comes back to the same session and draft when it must sign in again', async () => {
      const { server, page, say, sees, box } = await chat(['Hello'])
      await say('Hi')
      await sees('Hello')
      await box.fill('a draft')
      const address = page.url()
      await page.evaluate(() => localStorage.clear())
      await page.reload()
      await page.getByLabel('Link or token').fill(server.link)
      await page.keyboard.press('Enter')
      await sees('Hello')
      await eventually(async () => [page.url(), await box.inputValue()]).toEqual([address, 'a draft'])
    })

    it('asks for a token that is missing, refuses a wrong one, and takes a pasted link', async () => {
      const server = await startServer([])
      const { page, sees, box } = await open(server.url)
      await sees('Sign in to Belay')
      await page.goto(`${server.url}#token=wrong`)
      await sees('That token was not accepted')
      await page.getByLabel('Link or token').fill(server.link)
      await page.keyboard.press('Enter')
      await box.waitFor()
      await eventually(() => page.url()).toBe(server.url)
    })

    it('takes a pasted token whose characters mean something in an address', async () => {
      const server = await startServer([])
      const { page, box } = await open(server.url)
      await page.getByLabel('Link or token').fill(server.token)
      await page.keyboard.press('Enter')
      await box.waitFor()
      await eventually(() => page.url()).toBe(server.url)
    })
  })

  describe('stopping', () => {
    it('says that the process ended, and blames no reply, after kill -9 during an approval', async () => {
      const [cwd, dataDir] = [scratchDir(), scratchDir()]
      const serve = () => startServe(['--model', 'demo', '--cwd', cwd, '--data-dir', dataDir])
      const first = await serve()
      const { page, say, sees } = await open(first.link)
      await say('run the slow build')
      await sees('Allow this shell call?')
      first.child.kill('SIGKILL')
      await first.ended

      await page.goto(`${(await serve()).link}&${new URL(page.url()).hash.slice(1)}`)
      await sees(/^Force stopped by a shutdown \(the process that ran it ended\)\. 2 calls never started\.$/)
    })

    it('keeps the text so far, and holds queued prompts back', async () => {
      const { server, page, say, sees, button, box } = await chat([{ text: 'Once upon a', hold: true }])
      await say('A story')
      await sees('Once upon a')
      await say('And another')
      await page.getByRole('list', { name: 'Queued messages' }).getByText('And another').waitFor()
      await box.fill('half typed')
      await button('Stop').click()
      await sees('Stopped. The reply was cut short.')
      await sees('Not sent')
      await button('Edit').click()
      await eventually(() => box.inputValue()).toBe('half typed\n\nAnd another')
      await eventually(() => stored(server)).toEqual(['A story', 'Once upon a'])
    })

    it('says what is still finishing, and kills it when forced, by Esc and across a reload', async () => {
      const calls = [shell('echo $$ > pid; echo begun; exec sleep 600'), shell('touch late')]
      const { server, page, say, sees, button, outcomes } = await chat([{ calls }])
      await say('Go')
      await sees(/^begun$/)
      await page.keyboard.press('Escape')
      await sees(/Still finishing: shell echo .*sleep 600$/)
      const pid = read(server, 'pid').trim()
      expect(isRunning(pid)).toBe(true)
      await page.reload()
      await button('Force stop').click()
      await sees('Force stopped. 1 call may have partly run. 1 call never started.')
      await eventually(outcomes).toEqual(['Aborted', 'Skipped'])
      await eventually(() => [isRunning(pid), exists(server, 'late')]).toEqual([false, false])
    })

    it("nests a sub-agent's calls, and shows one that ignores its signal as abandoned", async () => {
      const replies = [{ calls: [call('task', { prompt: 'Dig in' })] }, { calls: [call('stubborn')] }]
      const { page, say, sees, button, outcomes } = await chat(replies)
      await say('Go')
      await page.getByLabel('Sub-agent', { exact: true }).getByText('Running').waitFor()
      await button('Stop').click()
      await sees('Still finishing: stubborn')
      await button('Force stop').click()
      await sees(/Force stopped.*ignored the stop and may still be running/)
      await eventually(async () => (await outcomes()).at(-1)).toBe('Abandoned')
    })
  })

  describe('approvals', () => {
    it('runs what is allowed, and not what is denied', async () => {
      const replies = [{ calls: [shell('touch yes')] }, { calls: [shell('touch no')] }, 'Done']
      const { server, page, say, sees, button, outcomes } = await chat(replies, { mode: 'ask' })
      const approval = page.getByRole('region', { name: 'Approval' })
      await say('Go')
      await page.getByRole('link', { name: 'Go Needs you' }).waitFor()
      expect(exists(server, 'yes')).toBe(false)
      await button('Allow').click()
      await approval.getByText('touch no').waitFor()
      await page.reload()
      await button('Deny').click()
      await sees('Done')
      await eventually(outcomes).toEqual(['Succeeded', 'Denied'])
      expect([exists(server, 'yes'), exists(server, 'no')]).toEqual([true, false])
    })

    it('gives notice of the breaker until a mode is chosen, which then holds', async () => {
      const tries = ['a', 'b', 'c'].map((name) => ({ calls: [shell(`touch ${name}`)] }))
      const replies = [...tries, 'I give up', { calls: [shell('touch d; false')] }, 'Done']
      const { page, say, sees, button, outcomes } = await chat(replies, { mode: 'ask' })
      await say('Go')
      for (const name of ['a', 'b', 'c']) {
        await page.getByRole('region', { name: 'Approval' }).getByText(`touch ${name}`).waitFor()
        await button('Deny').click()
      }
      await sees('The breaker is open')
      await page.getByLabel('Permission mode').selectOption('auto')
      await page.getByText('The breaker is open').waitFor({ state: 'detached' })
      await say('Again')
      await sees('Done')
      await eventually(outcomes).toEqual(['Denied', 'Denied', 'Denied', 'Failed'])
    })
  })

  describe('undo', () => {
    const files = { 'a.txt': 'one\n' }
    const replies = [{ calls: [edit('a.txt', 'one', 'two')] }, { calls: [write('b.txt', 'new\n')] }, 'Done']

    it('shows diffs, previews, takes a turn back on disk, strikes it out, and redoes it', async () => {
      const { server, page, say, sees, button, dialog } = await chat(replies, { files })
      const reply = page.locator('.part', { hasText: 'Done' }).locator('p')
      const decoration = () => reply.evaluate((text) => getComputedStyle(text).textDecorationLine)
      await say('Go')
      const changes = page.getByLabel('Changed files', { exact: true })
      await changes.getByRole('button', { name: 'a.txt', expanded: false }).click()
      await eventually(() => changes.getByRole('row').allTextContents()).toEqual(['1−one', '1+two'])

      await button('Undo').click()
      await eventually(() => dialog.getByRole('listitem').allTextContents()).toEqual([
        'a.txt Restored',
        'b.txt Deleted',
      ])
      expect(read(server, 'a.txt')).toBe('two\n')
      await button('Undo', dialog).click()
      await sees('Your next message makes this final')
      await eventually(async () => [read(server, 'a.txt'), exists(server, 'b.txt'), await decoration()]).toEqual([
        'one\n',
        false,
        'line-through',
      ])

      await button('Redo').click()
      await eventually(decoration).toBe('none')
      expect([read(server, 'a.txt'), read(server, 'b.txt')]).toEqual(['two\n', 'new\n'])
    })

    it('takes back from a tool card on, for good at the next prompt', async () => {
      const { server, page, say, sees, button, dialog, outcomes } = await chat([...replies, 'Next'], { files })
      await say('Go')
      await button('Undo from here', page.getByLabel('write call', { exact: true })).click()
      await button('Undo', dialog).click()
      await sees('Partly undone')
      expect([read(server, 'a.txt'), exists(server, 'b.txt')]).toEqual(['two\n', false])
      await say('On')
      await sees(/^Next$/)
      await eventually(outcomes).toEqual(['Succeeded'])
      await eventually(() => page.locator('[data-undone]').count()).toBe(0)
    })

    it('lists only the files that a turn kept, once an undo inside it is final', async () => {
      const { page, say, sees, button, dialog } = await chat([...replies, 'Next'], { files })
      await say('Go')
      await button('Undo from here', page.getByLabel('write call', { exact: true })).click()
      await button('Undo', dialog).click()
      await sees('Partly undone')
      await say('On')
      await sees('1 file changed')
    })

    it("does not show the server's folder for a session that has none", async () => {
      const server = await startServer([])
      const { id } = await server.runtime.createSession({ title: 'Talk' })
      const { page } = await open(`${server.link}&session=${id}`)
      await page.getByRole('heading', { level: 1, name: 'Talk' }).waitFor()
      expect(await page.locator('.worktree').count()).toBe(0)
    })

    it('offers no undo of files in a session without a worktree, and takes its chat back', async () => {
      const { say, sees, button, dialog } = await chat([{ calls: [shell('true')] }, 'Done'], { rootless: true })
      await say('Go')
      await button('Undo').click()
      await dialog.getByText('whatever its tools did to files was not recorded').waitFor()
      expect(await dialog.getByRole('radio').count()).toBe(0)
      await button('Undo', dialog).click()
      await sees('Your next message makes this final')
    })

    it('wants a choice for a conflict, in an undo and in a redo', async () => {
      const { server, say, sees, button, dialog } = await chat(replies, { files })
      await say('Go')
      await sees('2 files changed')
      writeFileSync(join(server.root, 'a.txt'), 'mine\n')
      await button('Undo').click()
      await dialog.getByText('a.txt Conflict').waitFor()
      expect(await button('Undo', dialog).isDisabled()).toBe(true)
      await dialog.getByLabel('Leave as is').check()
      await button('Undo', dialog).click()
      await sees('Left as it was: a.txt.')
      await sees('Partly undone')
      expect([read(server, 'a.txt'), exists(server, 'b.txt')]).toEqual(['mine\n', false])

      writeFileSync(join(server.root, 'b.txt'), 'also mine\n')
      await button('Redo').click()
      await dialog.getByLabel('Overwrite').check()
      await button('Redo', dialog).click()
      await dialog.waitFor({ state: 'detached' })
      expect([read(server, 'a.txt'), read(server, 'b.txt')]).toEqual(['mine\n', 'new\n'])
    })
  })

  describe('following', () => {
    const halves = [{ text: ['one ', 'two ', PAUSE, 'three ', 'four'] }]

    it('goes on after a reload in mid-reply, with nothing lost and nothing twice', async () => {
      const { server, page, say, sees, box } = await chat(halves)
      await say('Count')
      await sees('one two')
      await box.fill('a draft')
      await page.reload()
      await sees('one two')
      server.resume()
      await sees('Tokens:')
      await eventually(() => page.locator('.markdown').allInnerTexts()).toEqual(['one two three four'])
      await eventually(() => box.inputValue()).toBe('a draft')
    })

    it('keeps what is typed while the first prompt is still on its way', async () => {
      const { page, say, sees, box } = await chat(['Hello'])
      await page.route('**/api/sessions', async (route) => {
        await box.fill('and also')
        await route.continue()
      })
      await say('Hi')
      await sees('Hello')
      expect(await box.inputValue()).toBe('and also')
    })

    it('says that it is offline until it is not, catches up, and sends what was typed meanwhile', async () => {
      const server = await startServer([...halves, 'Back again'])
      const network = await startNetwork(server)
      const { page, say, sees } = await open(network.link)
      await say('Count')
      await sees('one two')
      const outage = network.goDown()
      await sees('Reconnecting')
      server.resume()
      await say('Hello?')
      await sees('Sending')
      await page.getByLabel('Permission mode').selectOption('ask')
      await sees('The server did not answer')
      outage.end()
      await eventually(() => page.getByText(/Reconnecting|did not answer/).count()).toBe(0)
      await eventually(() => page.locator('.markdown').allInnerTexts()).toEqual(['one two three four', 'Back again'])
    })

    it('shows two tabs the same, whichever of them answers, stops or undoes', async () => {
      const one = await chat([{ calls: [write('a.txt', 'a\n')] }, { text: 'And so', hold: true }], { mode: 'ask' })
      await one.say('Go')
      await one.button('Allow').waitFor()
      const two = await openTab(one.page.context(), one.page.url())
      await two.button('Allow').click()
      await one.sees('And so')
      await one.button('Stop').click()
      await two.button('Undo').click()
      await two.button('Undo', two.dialog).click()
      for (const tab of [one, two]) await tab.button('Redo').waitFor()
      // Each tab asks for the log and the report by itself, after it has heard of the undo.
      await vi.waitFor(async () => {
        const [first, second] = await Promise.all([one, two].map(({ page }) => page.getByRole('main').innerText()))
        expect(first).toMatch(/Succeeded.*And so.*Stopped.*1 file changed.*Undone.*Undone\. 1 file went back/s)
        expect(second).toBe(first)
      }, WAIT_MS)
    })

    it('shows why a turn failed, forks, deletes, and says when a session is gone', async () => {
      const { server, page, say, sees, button, dialog } = await chat(['Hello', { error: new Error('No credit left') }])
      await say('Hi')
      await sees('Tokens:')
      await say('More')
      await sees(/Failed\..*No credit left/)
      const original = page.url()
      await button('Fork from here').first().click()
      await page.getByText('No credit left').waitFor({ state: 'detached' })
      await sees('Hello')
      const row = page.locator('.session', { has: page.locator(`[href="${new URL(original).hash}"]`) })
      await row.hover()
      await row.getByRole('button', { name: /^Delete/ }).click()
      await button('Delete', dialog).click()
      await row.waitFor({ state: 'detached' })
      await eventually(() => stored(server)).toEqual(['Hi', 'Hello'])
      await page.goto(original)
      await sees('This session cannot be shown')
    })
  })

  it('renders Markdown, but leaves markup as text and loads no image', async () => {
    const markup = '<img src=x onerror=document.title=1>'
    const text = `${markup} **bold** ![chart](/beacon.png) [link](javascript:void(0))\n\n<b>raw</b>\n\n\`\`\`js\nconst a = 1\n\`\`\``
    const calls = [write(markup, markup), shell(`echo '${markup}'; false`)]
    const { page, say, sees, button, dialog, conversation } = await chat([{ calls }, { reasoning: 'Mulling', text }])
    const requests = []
    page.on('request', (request) => requests.push(request.url()))
    await say(markup)
    await page
      .getByLabel('Changed files', { exact: true })
      .getByRole('button', { name: markup, expanded: false })
      .click()
    await eventually(() => page.locator('.markdown').innerText()).toMatch(
      /^<img src=x onerror=document.title=1> bold.*<b>raw<\/b>/s,
    )
    await eventually(() => page.locator('.markdown strong, .hljs-keyword').allInnerTexts()).toEqual(['bold', 'const'])
    expect(await conversation.innerText()).not.toContain('Mulling')
    await button('Reasoning').click()
    await sees('Mulling')
    await button('Undo').click()
    await dialog.getByText(markup).waitFor()
    expect(await page.locator('main :is(img, b, a), nav img').count()).toBe(0)
    expect(requests.filter((url) => !/\/(api|assets)\//.test(url))).toEqual([])
  })

  it('highlights long code as it streams, and leaves the earlier lines alone', async () => {
    const lines = Array.from({ length: 500 }, (_, at) => (at % 10 ? `const line${at} = ${at}\n` : '\n'))
    const text = ['Here:\n```js\n', ...lines.slice(0, 400), PAUSE, ...lines.slice(400)]
    const { server, page, say, sees, button } = await chat([{ text, hold: true }])
    const code = page.locator('.code-block pre')
    await say('Go')
    await sees('line399')
    await eventually(() => code.locator('.hljs-keyword').count()).toBe(360)
    await code.evaluate((pre) => {
      window.touched = 0
      const all = { subtree: true, childList: true, characterData: true }
      new MutationObserver(() => window.touched++).observe(pre.firstElementChild, all)
    })
    server.resume()
    await sees('line499')
    expect(await page.evaluate(() => window.touched)).toBe(0)
    await button('Stop').click()
    await sees('Stopped.')
    await eventually(() => code.textContent()).toBe(lines.join(''))
  })

  it('says so when the browser refuses a copy', async () => {
    const { page, say, button } = await chat(['Hello'])
    // Without its timer, the button keeps the label however slow the machine is.
    await page.evaluate(() => {
      navigator.clipboard.writeText = () => Promise.reject(new Error('Not allowed'))
      const later = setTimeout
      window.setTimeout = (work, ms) => (ms === 1_500 ? 0 : later(work, ms))
    })
    await say('Hi')
    await button('Copy reply').click()
    await button('The browser did not allow copying').waitFor()
  })

  it("shows a call's outcome and a file's own name on a phone, however long the names are", async () => {
    const calls = [write(`${'folder/'.repeat(20)}last.txt`, 'a'), call('long_name'.repeat(7))]
    const server = await startServer([{ calls }, 'Done'])
    const { page, say, sees } = await open(server.link, { viewport: { width: 360, height: 700 } })
    await say('Go')
    await sees('1 file changed')
    for (const end of [page.locator('.tool-state').last(), page.locator('.changes bdi')]) {
      expect(await end.evaluate((element) => element.getBoundingClientRect().right)).toBeLessThan(360)
    }
  })

  it('follows the next reply on a touch screen, also when something above it shrinks', async () => {
    const long = 'line\n\n'.repeat(40)
    const server = await startServer([{ calls: [shell('true')] }, long, { text: [long, PAUSE, 'end'] }])
    const { page, say, sees, button, conversation } = await open(server.link, { hasTouch: true, isMobile: true })
    const fromEnd = () => conversation.evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight)
    await say('Go')
    await sees('Tokens:')
    await say('More')
    await page.locator('.turn').nth(1).getByText('line').first().waitFor()
    await eventually(fromEnd).toBeLessThan(2)

    await conversation.evaluate((box) => {
      box.querySelector('.part-tool').style.display = 'none'
      box.querySelector('.pulse').style.height = '300px'
      // In a stream, the event of the last frame's scroll comes after the next change.
      box.dispatchEvent(new Event('scroll'))
    })
    await eventually(fromEnd).toBeLessThan(2)
    expect(await button('Jump to latest').count()).toBe(0)
  })

  it('spaces the blocks of a list item, and lets a right-to-left paragraph start at the right', async () => {
    const { page, say, sees } = await chat(['1. Run\n\n   ```\n   ls\n   ```\n\n   Then[^a]\n\nمرحبا\n\n[^a]: Note'])
    await say('Go')
    await sees('Tokens:')
    const [code, after] = [await page.locator('li figure').boundingBox(), await page.getByText('Then').boundingBox()]
    expect(after.y - code.y - code.height).toBeGreaterThan(4)
    const gap = await page.getByText('مرحبا').evaluate((paragraph) => {
      const range = new Range()
      range.selectNodeContents(paragraph)
      return paragraph.getBoundingClientRect().right - range.getBoundingClientRect().right
    })
    expect(gap).toBeLessThan(1)
    await eventually(() => page.locator('.footnotes li').innerText()).toMatch(/^Note\s*$/)
  })

  it('fits a phone, in the dark, with the sessions in a drawer', async () => {
    const wide = 'x'.repeat(300)
    const server = await startServer([{ calls: [write(`${wide.slice(100)}.txt`, wide)] }, `${wide}\n\n    ${wide}`])
    const phone = { viewport: { width: 360, height: 700 }, hasTouch: true, colorScheme: 'dark' }
    const { page, box, sees, button, conversation } = await open(server.link, phone)
    await box.fill(wide)
    await button('Send').tap()
    await sees('1 file changed')
    for (const area of [page.locator('html'), page.getByRole('main'), conversation]) {
      expect(await area.evaluate((element) => element.scrollWidth - element.clientWidth)).toBe(0)
    }
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor)
    await eventually(background).toBe('rgb(23, 26, 25)')
    await button('Sessions').press('Enter')
    await page.keyboard.press('Escape')
    await eventually(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe('Sessions')
    await button('Sessions').tap()
    await button('Light theme').tap()
    await eventually(background).toBe('rgb(252, 252, 250)')
    await button('New chat').tap()
    await sees('What shall we work on?')
    await eventually(() => page.getByRole('navigation').isVisible()).toBe(false)
  })

  it('loads only the tail of a long session, and earlier turns when they are asked for, whatever is undone', async () => {
    const history = Array.from({ length: 700 }, (_, at) => ({
      id: `m${at}`,
      role: at % 7 ? 'assistant' : 'user',
      createdAt: at,
      parts: [{ id: `p${at}`, type: 'text', text: `Message ${at}.` }],
    }))
    const { server, page, sees } = await chat([], { history })
    const read = new Set()
    const messages = server.store.messages.bind(server.store)
    server.store.messages = async (...args) => {
      const given = await messages(...args)
      for (const { createdAt } of given) read.add(createdAt)
      return given
    }
    await page.getByRole('link', { name: 'An old session' }).click()
    await sees('Message 699.')
    await page.getByRole('button', { name: 'Show earlier messages' }).click()
    await sees('Message 580.')
    expect(read).toContain(580)
    expect(Math.min(...read)).toBeGreaterThan(500)

    const [{ id }] = (await server.client.listSessions()).sessions
    await server.client.revert(id, { messageId: 'm7' })
    const asked = []
    page.on('request', (request) => asked.push(request.url()))
    await page.reload()
    await eventually(() => page.locator('[data-undone]', { hasText: 'Message 699.' }).count()).toBeGreaterThan(0)
    expect(asked.filter((url) => url.includes('/messages'))).toEqual([])
  })

  it('shows 1,000 messages a page at a time, and a streaming reply touches none of them', async () => {
    const history = Array.from({ length: 1_000 }, (_, at) => ({
      id: newId('msg'),
      role: at % 2 ? 'assistant' : 'user',
      createdAt: at,
      parts: [{ id: newId('prt'), type: 'text', text: `Message ${at}.` }],
    }))
    const words = Array.from({ length: 500 }, (_, at) => `w${at} `)
    const reply = { text: ['First ', PAUSE, ...words, 'last'], hold: true }
    const { server, page, say, sees, conversation } = await chat([reply], { history })
    const inView = (text) =>
      conversation.getByText(text).evaluate((element) => {
        const { bottom } = element.getBoundingClientRect()
        return bottom > 0 && bottom < innerHeight
      })
    await page.getByRole('link', { name: 'An old session' }).click()
    await eventually(() => inView('Message 999.')).toBe(true)
    await eventually(() => page.getByRole('article').count()).toBe(30)
    await page.getByRole('button', { name: 'Show earlier messages' }).click()
    await eventually(async () => [await page.getByRole('article').count(), await inView('Message 940.')]).toEqual([
      60,
      true,
    ])

    await say('More')
    await sees('First')
    await conversation.evaluate((element) => {
      window.changes = { running: 0, old: 0, frames: 0 }
      const countFrame = () => requestAnimationFrame(() => countFrame(window.changes.frames++))
      countFrame()
      const running = element.querySelector('[aria-busy=true]')
      new MutationObserver((records) => {
        window.changes[records.every(({ target }) => running.contains(target)) ? 'running' : 'old']++
      }).observe(element.firstElementChild, { subtree: true, childList: true, characterData: true, attributes: true })
    })
    server.resume()
    await sees('w499 last')
    const changes = await page.evaluate(() => window.changes)
    expect(changes.old).toBe(0)
    expect(changes.running).toBeGreaterThan(0)
    // One render may be left over from the frame before the count began.
    expect(changes.running).toBeLessThanOrEqual(changes.frames + 1)
    await eventually(() => inView('w499 last')).toBe(true)
  })
})
