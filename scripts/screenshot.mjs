// Takes the pictures in docs/images from the demo. Needs a build, and chromium on the PATH.
import { execFileSync, spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { chromium } from 'playwright-core'

const browser = await chromium.launch({
  executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'],
})
const server = spawn(process.execPath, ['dist/cli/bin.js', 'serve', '--model', 'demo', '--yes', '--port', '0'], {
  stdio: ['ignore', 'pipe', 'inherit'],
})

try {
  const { value: link } = await createInterface(server.stdout)[Symbol.asyncIterator]().next()
  if (!link) throw new Error('belay serve printed no link. Build it first: node scripts/build.mjs')
  const viewport = { width: 1000, height: 760 }
  const page = await browser.newPage({ viewport, deviceScaleFactor: 1.5, reducedMotion: 'reduce' })
  const button = (name) => page.getByRole('button', { name, exact: true })
  const save = (name) => page.screenshot({ path: `docs/images/${name}.png` })
  async function start(prompt) {
    await button('New chat').click()
    await page.getByRole('button', { name: new RegExp(`^${prompt}`, 'i') }).click()
  }

  await page.goto(link)
  for (const prompt of ['fix the failing test', 'review the cart']) {
    await start(prompt)
    await button('Undo').waitFor()
  }
  await page.emulateMedia({ colorScheme: 'dark' })
  await save('web-chat-dark')

  await page.emulateMedia({ colorScheme: 'light' })
  await start('run git reset --hard')
  await button('Undo').click()
  await page.getByRole('dialog').getByText('notes.txt').waitFor()
  await page.mouse.move(0, 0)
  await save('web-chat')
} finally {
  server.kill()
  await browser.close()
}
