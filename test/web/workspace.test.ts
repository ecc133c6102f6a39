import { rmSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { modelFlags, shellCalls } from '../support/cli.ts'
import { canHideFarSide, farSide } from '../support/far-side.ts'
import { startMock } from '../support/mock/index.ts'
import { CHROMIUM, eventually, startServe, useBrowser } from './support.ts'

describe.skipIf(!CHROMIUM || !canHideFarSide)('the page of belay serve --workspace', () => {
  const open = useBrowser()

  it('shows the host, says when that is down, and keeps the prompt', async () => {
    const far = farSide()
    const mock = await startMock('openai-compatible', [shellCalls('hostname > made'), 'Made it.', 'Back again.'])
    const { link } = await startServe(['-y', ...modelFlags(mock), ...far.flags])
    const { page, say, sees, button } = await open(link)
    await eventually(() => page.getByTitle('The files and commands are on box').innerText()).toBe('box')
    await say('Make it')
    await sees('Made it.')
    await button('Stop').waitFor({ state: 'detached' })
    expect([far.read('made'), far.decoyFiles()]).toEqual(['box\n', []])

    const down = far.switchOff()
    await say('Go on')
    await sees(/workspace cannot be reached.*the box is off/)
    await page
      .getByRole('list', { name: 'Queued messages' })
      .getByText(/Go on.*Not sent/)
      .waitFor()
    rmSync(down)
    await button('Send now').click()
    await sees('Back again.')
  })
})
