import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import axe from 'axe-core'
import { describe, expect, it } from 'vitest'
import { CHROMIUM, call, eventually, startServer, useBrowser } from './support.ts'

/** Its table and its code are wider than their boxes, which must then scroll by keyboard. */
const MARKDOWN = `# Findings

It is **done**, as [the notes](notes.md) say.

${'| Column '.repeat(20)}|
${'|---'.repeat(20)}|
${'| value '.repeat(20)}|

\`\`\`js
// A comment
export const total = (items) => items.reduce((sum, { price }) => sum + price, 0) ?? 'a line that is too long for a phone'
\`\`\``

/** Runs every rule that axe has on by default, in both themes. A fault does not end the test, so one run shows all. */
async function check(page, state) {
  // The page's policy allows no script element of ours.
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source)
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme })
    const violations = await page.evaluate(async () => {
      // A box that has begun to overflow is measured in one frame, and can take the focus from the next.
      for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame)
      // A colour that is still fading in would be measured half way.
      for (const animation of document.getAnimations()) animation.cancel()
      return (await window.axe.run({ resultTypes: ['violations'] })).violations
    })
    const faults = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id} ${node.html} ${node.failureSummary}`),
    )
    expect.soft(faults, `${state}, ${colorScheme}`).toEqual([])
  }
}

describe.skipIf(!CHROMIUM)('accessibility, by axe in Chromium', () => {
  const open = useBrowser()

  const edit = call('edit', { path: 'a.js', oldText: 'old', newText: 'new' })
  const files = { 'a.js': 'first\nold\nlast\n' }

  it('finds no fault in signing in, the welcome and a missing session', async () => {
    const server = await startServer([], { suggestions: [{ prompt: 'Fix it', about: 'a suggestion' }] })
    const { page, sees } = await open(`${server.url}#token=wrong`)
    await sees('That token was not accepted')
    await check(page, 'sign-in')
    await page.goto(server.link)
    await sees('What shall we work on?')
    await check(page, 'the welcome')
    await page.goto(`${server.url}#session=missing`)
    await sees('not on the server')
    await check(page, 'a missing session')
  })

  it('finds no fault in a conversation with its cards open, also on a phone', async () => {
    const background = call('shell', { command: 'seq 100; sleep 600', background: true })
    const calls = [
      edit,
      call('shell', { command: 'seq 100 | tee long' }),
      background,
      call('read', { path: 'missing' }),
    ]
    const server = await startServer([{ reasoning: 'Let me see.', calls }, MARKDOWN], { files })
    const { page, say, button } = await open(server.link)
    await say('Fix it')
    await button('Undo').waitFor()
    await page.getByRole('list', { name: 'Background commands' }).waitFor()
    const closed = page.getByRole('main').getByRole('button', { expanded: false })
    while (await closed.count()) await closed.first().dispatchEvent('click')
    // The command's output is polled, and must not arrive in the middle of a check. It is on its card and above the box.
    await eventually(() => page.locator('.output.follows', { hasText: '100' }).count()).toBe(2)
    await check(page, 'a wide window')
    await page.setViewportSize({ width: 360, height: 700 })
    await check(page, 'a phone')
  })

  it("finds no fault in an approval, waiting prompts and a phone's drawer", async () => {
    const server = await startServer([{ calls: [edit] }], { files, mode: 'ask' })
    const { page, say, button } = await open(server.link)
    await say('Fix it')
    await button('Allow').waitFor()
    await say('And then this')
    await page.getByRole('list', { name: 'Queued messages' }).getByText('Queued').waitFor()
    await check(page, 'an approval and a queued prompt')
    await page.setViewportSize({ width: 360, height: 700 })
    await button('Sessions').click()
    await check(page, 'the drawer')
    await page.getByRole('navigation').getByRole('link').press('F2')
    await check(page, 'renaming')
    await page.keyboard.press('Escape')
    await button('Delete Fix it').press('Enter')
    await check(page, 'the delete dialog')
  })

  it('finds no fault in an undo with a conflict, undone turns and the trash', async () => {
    const server = await startServer([{ calls: [edit] }, MARKDOWN], { files })
    const { page, say, button, dialog } = await open(server.link)
    await say('Fix it')
    await button('Undo').waitFor()
    writeFileSync(join(server.root, 'a.js'), 'first\nmine\nlast\n')
    await button('Undo').click()
    await dialog.getByLabel('Overwrite').check()
    await dialog.getByRole('button', { name: 'Undo', exact: true, disabled: false }).waitFor()
    await check(page, 'the undo dialog')
    await button('Undo', dialog).click()
    await button('Redo').waitFor()
    await check(page, 'an undone turn')
    await button('Trash').click()
    await dialog.getByText('a.js').first().waitFor()
    await check(page, 'the trash')
  })
})
