import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { DEMO_FILES, LAST_COMMIT } from '../../src/cli/demo/project.ts'
import { sh } from '../server/undo-support.ts'
import { scratchDir } from '../support/scratch.ts'
import {
  CHROMIUM,
  call,
  describeInBothBrowsers,
  eventually,
  openTab,
  PAUSE,
  startServe,
  startServer,
  useBrowser,
} from './support.ts'

const rows = (page) => page.getByRole('navigation').getByRole('link')
const names = async (page) => (await rows(page).allTextContents()).map((text) => text.replace(/\s+/g, ' ').trim())
const focused = (page) => page.evaluate(() => document.activeElement.textContent.trim())

describeInBothBrowsers('the page', (open) => {
  it('sends, approves, stops, undoes and redoes, while a second tab follows', async () => {
    const replies = [{ calls: [call('shell', { command: 'echo new > a' })] }, { text: ['So far', PAUSE, ' and on'] }]
    const server = await startServer(replies, { files: { a: 'old\n' }, mode: 'ask' })
    const read = () => readFileSync(join(server.root, 'a'), 'utf8')
    const { page, say, sees, button, dialog } = await open(server.link)
    await say('Go')
    await button('Allow').click()
    await sees('So far')
    const second = await openTab(page.context(), page.url())
    await second.sees('So far')
    await second.button('Stop').click()
    // A tab that closes delivers no stop.
    await second.sees(/^Stopped/)
    await second.page.close()
    await sees(/^Stopped/)
    expect(read()).toBe('new\n')

    await button('Undo').click()
    await button('Undo', dialog).click()
    await button('Redo').waitFor()
    expect(read()).toBe('old\n')
    await button('Redo').click()
    await eventually(read).toBe('new\n')
  })

  it('renames by keyboard, marks a fork, and keeps the focus in the list after a delete', async () => {
    const server = await startServer([{ text: ['Busy', PAUSE] }])
    const first = await server.client.createSession({ title: 'Plan' })
    await server.client.fork(first.id)
    const { page, say, sees, button, dialog } = await open(server.link)
    await say('Work')
    await sees('Busy')
    await eventually(() => names(page)).toEqual(['Work Working', 'Plan Fork', 'Plan'])

    await rows(page).first().press('F2')
    await page.keyboard.type('Dropped')
    await page.keyboard.press('Escape')
    await eventually(() => focused(page)).toMatch(/^Work\s+Working$/)
    await page.keyboard.press('Tab')
    await page.keyboard.press('Enter')
    await page.keyboard.type('<b>Better</b>')
    await page.keyboard.press('Enter')
    await page.getByRole('heading', { level: 1, name: '<b>Better</b>' }).waitFor()
    await eventually(() => focused(page)).toMatch(/^<b>Better<\/b>\s+Working$/)

    await button('Delete Plan').first().press('Enter')
    await button('Delete', dialog).press('Enter')
    await eventually(() => focused(page)).toBe('Plan')
    await button('Delete <b>Better</b>').press('Enter')
    await button('Stop and delete').press('Enter')
    await sees('What shall we work on?')
    await eventually(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe('Message')
    expect((await server.client.listSessions()).sessions.map(({ id }) => id)).toEqual([first.id])
  })

  it('refuses a bad link in a second tab alone, and shares a change of theme', async () => {
    const server = await startServer(['Hello'])
    const first = await open(server.link)
    await first.box.waitFor()
    const second = await openTab(first.page.context(), `${server.url}#token=old`)
    await second.sees('That token was not accepted')
    await first.page.reload()
    await first.say('Hi')
    await first.sees('Hello')
    await second.button('Continue with your earlier sign-in').click()
    await second.button('Dark theme').click()
    await first.page.getByRole('button', { name: 'Dark theme', pressed: true }).waitFor()
    expect(await first.page.locator('html').getAttribute('data-theme')).toBe('dark')
  })
})

describe.skipIf(!CHROMIUM)('the frame of the page, in Chromium', () => {
  const open = useBrowser()

  it('does not accept a token that no header can hold, and takes the right one afterwards', async () => {
    const server = await startServer([])
    for (const token of ['“quoted”', 'bell\x07s', 'x'.repeat(20_000)]) {
      const { page, sees, box } = await open(server.url)
      await page.getByLabel('Link or token').fill(token)
      await page.keyboard.press('Enter')
      await sees('That token was not accepted')
      await page.getByLabel('Link or token').fill(server.link)
      await page.keyboard.press('Enter')
      await box.waitFor()
    }
  })

  it('keeps a name that could not be saved, and offers a stop when only the server knows of the turn', async () => {
    const server = await startServer([{ calls: [call('stubborn')] }])
    const { id } = await server.client.createSession({ title: 'Plan' })
    const list = await server.client.listSessions()
    const { page, button, dialog } = await open(server.link)
    await page.route(/\/sessions\?/, (route) => route.fulfill({ json: list }))
    await page.route(`**/${id}`, (route) => route.abort(), { times: 1 })
    await rows(page).press('F2')
    await page.keyboard.type('Lost?\n')
    await page.getByRole('navigation').getByText('The server did not answer. Is it running?').waitFor()
    expect(await page.getByLabel('Session name').inputValue()).toBe('Lost?')
    await page.keyboard.press('Escape')

    await server.client.prompt(id, { text: 'Go' })
    await button('Delete Plan').press('Enter')
    await button('Delete', dialog).click()
    await button('Stop and delete').click()
    await dialog.waitFor({ state: 'detached' })
    expect((await server.client.listSessions()).sessions).toEqual([])
  })

  it('has the demo back after a restart, where undo brings back a commit, an edit and .env', async () => {
    const dataDir = scratchDir()
    const serve = () => startServe(['--model', 'demo', '--yes', '--data-dir', dataDir])
    const first = await serve()
    const { page, say, sees, button, dialog } = await open(first.link)
    await page.getByRole('button', { name: /^run git reset --hard/i }).dblclick()
    await sees('both are back')
    await say('delete the .env file')
    await sees('and it is back')
    await say('start the watcher')
    await button('End node watch.mjs').waitFor()
    await page.setViewportSize({ width: 360, height: 700 })
    const project = await page
      .getByRole('main')
      .getByTitle(/cart-\w+$/)
      .filter({ visible: true })
      .getAttribute('title')
    await page.setViewportSize({ width: 1280, height: 720 })
    const read = (name) => existsSync(join(project, name)) && readFileSync(join(project, name), 'utf8')
    const lost = ['notes.txt', 'shipping.mjs', '.env']
    expect(lost.map(read)).toEqual(['Prices are in euros.\n', false, false])
    first.child.kill('SIGINT')
    await first.ended

    await page.goto((await serve()).link)
    await rows(page).click()
    await button('Undo').first().click()
    await button('Undo', dialog).click()
    await sees("Git's state went back.")
    expect(lost.map(read)).toEqual(lost.map((name) => DEMO_FILES[name]))
    expect(sh(project, 'git log -1 --format=%s && git status --short')).toBe(`${LAST_COMMIT}\n M notes.txt`)
  })
})
