import { imageMeta } from 'image-meta'
import { describe, expect, it } from 'vitest'
import { textOf } from '../../src/messages/index.ts'
import { startNetwork } from './network.ts'
import {
  CHROMIUM,
  call,
  describeInBothBrowsers,
  eventually,
  openTab,
  PAUSE,
  startServer,
  useBrowser,
} from './support.ts'

const CREATE = /^POST \/api\/sessions$/
const PROMPT = /^POST .*\/prompt$/
const STOP = /^POST .*\/stop$/
const FORK = /^POST .*\/fork$/
const REMOVE = /^DELETE .*\/waiting\//
const SESSION = /^GET \/api\/sessions\/[^/?]+$/
const EVENTS = /^GET .*\/events/

const STORY = { text: 'Once upon a', hold: true }
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const shell = (command) => call('shell', { command })

async function startChat(open, replies, { profile, ...options } = {}) {
  const server = await startServer(replies, options)
  const network = await startNetwork(server)
  const tab = await open(network.link, profile)
  const sessions = async () => (await server.client.listSessions()).sessions
  const messages = async () => server.client.messages((await sessions())[0].id)
  const prompts = async () => (await messages()).filter(({ role }) => role === 'user')
  return {
    server,
    network,
    ...withQueue(tab),
    sessions,
    messages,
    /** Each stored prompt, with how its turn ended. */
    turns: async () => (await prompts()).map((prompt) => `${textOf(prompt)}: ${prompt.outcome?.status ?? 'running'}`),
  }
}

function withQueue(tab) {
  const items = tab.page.getByRole('list', { name: 'Queued messages' }).getByRole('listitem')
  return {
    ...tab,
    row: (text) => items.filter({ hasText: text }),
    lists: (...rows) =>
      eventually(async () => (await items.allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim())).toEqual(
        rows,
      ),
    holds: (text) => eventually(() => tab.box.inputValue()).toBe(text),
  }
}

/** Resolves once the browser has told `other` that the tab is gone, by freeing its lock. */
async function closeTab(page, other) {
  await page.close()
  const open = other.context().pages().length
  await eventually(() => other.evaluate(async () => (await navigator.locks.query()).held.length)).toBe(open)
}

/** Clicks a place twice, and between the clicks lets the page put something else there. */
async function doubleClick(page, target, between = async () => {}) {
  await target.hover()
  for (const clickCount of [1, 2]) {
    await page.mouse.down({ clickCount })
    await page.mouse.up({ clickCount })
    if (clickCount === 1) await between()
  }
}

describeInBothBrowsers('typing and stopping on a bad network', (open) => {
  it('keeps queued prompts through a stop whose answer is lost, until either of two tabs takes them', async () => {
    const one = await startChat(open, [STORY, 'Sent at last'])
    await one.say('A story')
    await one.sees('Once upon a')
    for (const text of ['first', 'second', 'third', 'fourth']) await one.say(text)
    await one.lists('first Queued', 'second Queued', 'third Queued', 'fourth Queued')
    await one.button('Remove', one.row('fourth')).click()
    await one.lists('first Queued', 'second Queued', 'third Queued')
    await one.box.fill('half typed')

    const stops = one.network.loseAnswers(STOP)
    await one.page.keyboard.press('Escape')
    await stops.hit
    await one.page.reload()
    await one.lists('first Not sent', 'second Not sent', 'third Not sent')
    stops.end()

    const removals = one.network.loseAnswers(REMOVE)
    await one.button('Edit', one.row('first')).click()
    await one.lists('second Not sent', 'third Not sent')
    removals.end()
    const two = withQueue(await openTab(one.page.context(), await one.page.evaluate(() => location.href)))
    await two.button('Edit', two.row('second')).click()
    await two.holds('second')
    await two.lists('third Not sent')
    await two.button('Send now').click()
    await two.sees('Sent at last')
    await two.lists()
    await closeTab(two.page, one.page)

    await one.page.reload()
    await one.holds('half typed\n\nfirst\n\nsecond')
    await eventually(one.turns).toEqual(['A story: stopped', 'third: completed'])
  })

  it('shows prompts as pending through lost requests, lost answers and reloads, and starts each once', async () => {
    const { network, page, say, sees, lists, holds, box, sessions, turns } = await startChat(open, ['One', 'Two'])
    const [creations, requests] = [network.loseAnswers(CREATE), network.hold(PROMPT)]
    await page.getByLabel('Permission mode').selectOption('ask')
    await say('first')
    await say('second')
    await box.fill('and also')
    await creations.hit
    await page.reload()
    await lists('first Sending', 'second Sending')

    creations.end()
    await requests.hit
    const answers = network.loseAnswers(PROMPT)
    requests.end()
    await page.reload()
    await sees(/^Two$/)
    await lists()
    answers.end()
    await requests.release()
    await eventually(turns).toEqual(['first: completed', 'second: completed'])
    expect(await sessions()).toHaveLength(1)
    expect(await page.getByLabel('Permission mode').inputValue()).toBe('ask')
    await holds('and also')
  })

  it('stops a prompt that is still on its way, in a new chat too', async () => {
    const { network, page, say, sees, lists, button, turns } = await startChat(open, () => STORY)
    const creations = network.hold(CREATE)
    await say('Go')
    await page.keyboard.press('Escape')
    await creations.release()
    await lists('Go Not sent')
    expect(network.bodies(PROMPT)).toEqual([])

    // This request arrives before the stop that was to withdraw it.
    const requests = network.hold(PROMPT)
    await button('Send now').click()
    await requests.hit
    const stops = network.hold(STOP)
    await page.keyboard.press('Escape')
    await stops.hit
    await requests.release()
    await sees('Once upon a')
    await stops.release()
    await sees('Stopped.')
    await button('Undo').waitFor()
    await lists()

    // This request arrives only after the page has given it up, every stop has been answered, and its row is gone.
    const late = network.hold(PROMPT)
    await say('Late')
    await late.hit
    await page.keyboard.press('Escape')
    await page.reload()
    await lists('Late Not sent')
    await sees('The agent is ready')
    await button('Remove').click()
    await late.release()
    expect(await turns()).toEqual(['Go: stopped'])
  })

  it('gives a later tab what a closed one had not sent, and starts none of it', async () => {
    const one = await startChat(open, ['Hello', 'Found'])
    await one.say('Hi')
    await one.button('Undo').waitFor()
    const [context, address] = [one.page.context(), await one.page.evaluate(() => location.href)]
    const requests = one.network.loseRequests(PROMPT)
    await one.say('lost')
    await one.box.fill('in the first')
    await requests.hit
    await one.page.reload()
    await one.lists('lost Sending')

    const two = withQueue(await openTab(context, address))
    await two.sees('Hello')
    await two.box.pressSequentially('second')
    await two.holds('second')
    await two.lists()
    await closeTab(one.page, two.page)
    requests.end()

    const three = withQueue(await openTab(context, address))
    await three.holds('in the first')
    await three.lists('lost Not sent The page was closed before the server had confirmed this.')
    expect(await one.turns()).toEqual(['Hi: completed'])
    await three.button('Send now').click()
    await three.sees('Found')
    await three.box.fill('')
    await closeTab(three.page, two.page)
    await two.page.reload()
    await two.sees('Found')
    await two.holds('second')
    await two.lists()
  })

  it('repeats a stop that is lost or hangs, and its late copy does not hit the next prompt', async () => {
    const { network, page, say, sees, lists, turns } = await startChat(open, [STORY, { text: 'Next up', hold: true }])
    await say('A story')
    await sees('Once upon a')
    const lost = network.loseRequests(STOP)
    await page.keyboard.press('Escape')
    await lost.hit
    const slow = network.hold(STOP)
    lost.end()
    await slow.hit
    await say('Later')
    await sees('Sending the stop')
    await lists('Later Sending')
    slow.end()
    await sees('Next up')
    await slow.release()
    await say('Last')
    await lists('Last Queued')
    expect(await turns()).toEqual(['A story: stopped', 'Later: running'])
  })
})

describe.skipIf(!CHROMIUM)('the message box and its buttons, in Chromium', () => {
  const open = useBrowser()

  it('follows seven sessions in seven visible pages, and still has a connection for a stop and a prompt', async () => {
    const server = await startServer([...Array(7).fill({ text: ['Once ', PAUSE, 'upon a'], hold: true }), 'Hello'], {
      inMemory: true,
    })
    const tabs = []
    while (tabs.length < 7) {
      const { id } = await server.client.createSession()
      await server.client.prompt(id, { text: 'A story' })
      const link = `${server.link}&session=${id}`
      const tab = await (tabs[0]
        ? openTab(tabs[0].page.context(), link)
        : open(link, { viewport: { width: 400, height: 400 } }))
      await tab.sees(/^Once$/)
      expect(await tab.page.evaluate(() => document.hidden)).toBe(false)
      tabs.push(tab)
    }
    server.resume()
    for (const { sees } of tabs) await sees('Once upon a')

    // The first page polls, and the last one holds a stream.
    for (const { button, sees } of [tabs[6], tabs[0]]) {
      await button('Stop').click()
      await sees('Stopped.')
    }
    await tabs[0].say('Hi')
    await tabs[0].sees('Hello')
  }, 600_000)

  it('does not start a prompt again that arrived unheard, and was stopped from elsewhere', async () => {
    const { server, network, page, say, sees, lists, sessions, turns } = await startChat(open, [STORY])
    await say('A story')
    await sees('Once upon a')
    const [events, answers] = [network.loseRequests(EVENTS), network.loseAnswers(PROMPT)]
    // Otherwise the page could learn before the stop that the prompt has arrived.
    const lookups = network.loseRequests(SESSION)
    await page.reload()
    await say('Unheard')
    await answers.hit
    await server.client.stop((await sessions())[0].id, 'auto', { keepUnsent: true })
    await page.reload()
    lookups.end()
    await eventually(() => page.evaluate(() => sessionStorage['belay.outbox'])).toContain('accepted')
    events.end()
    await lists('Unheard Not sent')
    await eventually(turns).toEqual(['A story: stopped'])
  })

  it('does not send a prompt by itself in a tab that the browser restores much later', async () => {
    const { network, page, say, lists } = await startChat(open, [])
    const creations = network.loseRequests(CREATE)
    await say('Yesterday')
    await creations.hit
    await page.clock.setFixedTime(Date.now() + 86_400_000)
    await page.reload()
    await lists('Yesterday Not sent The page was closed before the server had confirmed this.')
  })

  it('scales photos down until several fit in a message, and says so', async () => {
    const { page, say, sees, messages } = await startChat(open, ['Seen'])
    const photo = await page.evaluate(() => {
      const canvas = Object.assign(document.createElement('canvas'), { width: 3000, height: 1500 })
      const noise = new ImageData(3000, 1500)
      for (let at = 0; at < noise.data.length; at++) noise.data[at] = at % 4 === 3 ? 255 : (at * at) % 251
      canvas.getContext('2d').putImageData(noise, 0, 0)
      return canvas.toDataURL('image/jpeg', 0.95).split(',')[1]
    })
    const buffer = Buffer.from(photo, 'base64')
    expect(buffer.length).toBeGreaterThan(3e6)
    const files = ['a.jpg', 'b.jpg'].map((name) => ({ name, mimeType: 'image/jpeg', buffer }))
    await page.locator('input[type=file]').setInputFiles(files)
    await eventually(() => page.getByText('Scaled down').count()).toBe(2)
    await say('Look')
    await sees('Seen')
    const sent = (await messages())[0].parts.filter(({ type }) => type === 'file')
    expect(sent.map(({ filename }) => filename)).toEqual(['a (scaled down).jpg', 'b (scaled down).jpg'])
    const { type, width, height } = imageMeta(Buffer.from(sent[0].data, 'base64'))
    expect([type, width / height]).toEqual(['jpg', 2])
  })

  it('takes a double click or a held key as one action, whatever has taken the place of the button', async () => {
    const replies = [{ calls: [shell('touch a')] }, { calls: [shell('touch b')] }, { calls: [call('stubborn')] }]
    const { network, page, box, sees, button, dialog, sessions, turns } = await startChat(open, replies, {
      mode: 'ask',
    })
    await box.fill('Go')
    await doubleClick(page, button('Send'))
    const approval = page.getByRole('region', { name: 'Approval' })
    await doubleClick(page, button('Allow'), () => approval.getByText('touch b').waitFor())
    await button('Deny').click()
    await sees('Denied')
    await sees(/^Running$/)
    await doubleClick(page, button('Stop'), () => sees('Still finishing'))
    // The first is a press, which forces the stop, and the others are repeats.
    for (let times = 0; times < 3; times++) await page.keyboard.down('Escape')
    await page.keyboard.up('Escape')
    await sees('Force stopped')
    // A stop whose answer is slow is repeated under its id.
    expect([...new Map(network.bodies(STOP).map(({ id, mode }) => [id, mode])).values()]).toEqual(['auto', 'force'])
    expect(network.bodies(/^POST .*\/permissions\//).map(({ reply }) => reply)).toEqual(['allow', 'deny'])
    expect(await turns()).toHaveLength(1)

    await button('Undo').click()
    await button('Undo', dialog).click()
    await button('Redo').dblclick()
    await button('Undo').waitFor()
    expect(network.bodies(/unrevert$/)).toHaveLength(1)

    const address = page.url()
    const forks = network.loseAnswers(FORK)
    await doubleClick(page, button('Fork from here'))
    await button('Fork from here').dispatchEvent('click')
    await forks.hit
    forks.end()
    await eventually(() => page.url()).not.toBe(address)
    expect(await sessions()).toHaveLength(2)
  })

  it('keeps Stop and the answers in a low window, under a long approval, a long draft and three queued prompts', async () => {
    const profile = { viewport: { width: 844, height: 390 }, hasTouch: true }
    const replies = [{ calls: [shell('echo line\n'.repeat(60))] }]
    const { page, say, box, button, lists } = await startChat(open, replies, { mode: 'ask', profile })
    await say('Go')
    await button('Allow').waitFor()
    for (const text of ['a', 'b', 'c']) await say(text)
    await lists('a Queued', 'b Queued', 'c Queued')
    await box.fill('typed\n'.repeat(30))
    const isInReach = (element) => {
      const { x, bottom, width } = element.getBoundingClientRect()
      return element.contains(document.elementFromPoint(x + width / 2, bottom - 2))
    }
    for (const name of ['Stop', 'Deny']) expect(await button(name).evaluate(isInReach), name).toBe(true)
    expect(await page.getByRole('main').evaluate((main) => main.scrollHeight - main.clientHeight)).toBe(0)
  })

  it('does not wait for the next poll to stop calling a session working after an undo', async () => {
    const { page, say, button, dialog } = await startChat(open, ['Hello'])
    await page.addInitScript(() => {
      const later = setTimeout
      window.setTimeout = (work, ms) => (ms === 2_000 ? 0 : later(work, ms))
    })
    await say('Hi')
    await button('Undo').waitFor()
    // A list that is fetched during an undo says so, but the session's events do not.
    await page.route('**/api/sessions?*', async (route) => {
      const { sessions } = await (await route.fetch()).json()
      await route.fulfill({ json: { sessions: sessions.map((each) => ({ ...each, status: { type: 'busy' } })) } })
    })
    await page.reload()
    const working = page.getByRole('navigation').getByText('Working')
    await button('Undo').click()
    await working.waitFor()
    await page.unrouteAll({ behavior: 'wait' })
    await button('Undo', dialog).click()
    await working.waitFor({ state: 'detached' })
  })

  it('says that an undo preview goes on below a low window, until its end is in view', async () => {
    const replies = [{ calls: [shell('touch a b c d e f')] }, 'Done']
    const { say, button, dialog } = await startChat(open, replies, {
      profile: { viewport: { width: 844, height: 390 } },
    })
    await say('Go')
    await button('Undo').click()
    await dialog.getByText('f', { exact: true }).waitFor()
    await dialog.getByText('Scroll down for more.').waitFor()
    await dialog.evaluate((element) => element.scrollTo(0, element.scrollHeight))
    await dialog.getByText('Scroll down for more.').waitFor({ state: 'detached' })
  })

  it('retries a failed turn, and returns an undone prompt to the box until it is redone', async () => {
    const replies = [{ error: new Error('No credit left') }, 'Hello']
    const { say, sees, box, button, dialog, holds, turns } = await startChat(open, replies)
    const undo = async () => {
      await button('Undo').last().click()
      await button('Undo', dialog).click()
    }
    await say('Hi')
    await button('Retry').dblclick()
    await sees('Hello')
    await eventually(turns).toEqual(['Hi: failed', 'Hi: completed'])
    await eventually(() => button('Undo').count()).toBe(2)
    await undo()
    await holds('Hi')
    await button('Redo').click()
    await holds('')
    await eventually(() => button('Undo').count()).toBe(2)
    await box.fill('a draft')
    await undo()
    await holds('a draft\n\nHi')
  })

  it('keeps a refused prompt with the cause, and takes what was typed out of a deleted session, on a phone', async () => {
    const profile = { viewport: { width: 360, height: 700 } }
    const { server, network, page, say, sees, box, button, holds, sessions } = await startChat(open, ['Hello'], {
      profile,
    })
    await say('Hi')
    await button('Undo').waitFor()
    const events = network.loseRequests(EVENTS)
    await page.reload()
    await server.client.deleteSession((await sessions())[0].id)
    await say('Too late')
    await sees('Not sent')
    await sees('It may have been deleted')
    await box.fill('a draft')
    events.end()
    await sees('This session cannot be shown')
    await button('Sessions').click()
    await page.getByRole('navigation').waitFor()
    await page.keyboard.press('Escape')
    await button('Start a new chat').click()
    await holds('a draft\n\nToo late')
  })

  it('takes files that are chosen, pasted or dropped, and keeps them through a reload and a stop', async () => {
    const { page, say, sees, box, button, lists, messages } = await startChat(open, [STORY, 'Seen'])
    const attached = () => page.getByRole('list', { name: 'Attachments' }).getByRole('listitem').allInnerTexts()
    const give = (type, name, content) =>
      box.evaluate(
        (element, { type, name, content }) => {
          const data = new DataTransfer()
          data.items.add(new File([content], name))
          const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data }
          element.dispatchEvent(type === 'paste' ? new ClipboardEvent(type, init) : new DragEvent(type, init))
        },
        { type, name, content },
      )
    await say('A story')
    await sees('Once upon a')
    await page.locator('input[type=file]').setInputFiles([
      { name: 'dot.png', mimeType: 'image/png', buffer: Buffer.from(PNG, 'base64') },
      { name: 'huge.txt', mimeType: 'text/plain', buffer: Buffer.alloc(3e6, 'a') },
    ])
    await sees('With huge.txt the files come to 3.1 MB, and a message may have 2.5 MB.')
    await give('paste', 'main.ts', 'const a = "<b>"')
    await eventually(attached).toHaveLength(2)
    // With the others, this is close to the limit.
    await give('drop', 'paper.pdf', '%PDF-1.4'.padEnd(2_490_000))
    await eventually(attached).toHaveLength(3)
    await page.reload()
    await say('Look')
    await lists('Look [dot.png] [main.ts] [paper.pdf] Queued')
    await button('Stop').click()
    await sees('Not sent')
    await button('Edit').click()
    await lists()
    await page.reload()
    await button('Send').click()
    await sees('Seen')
    await page.getByRole('img', { name: 'dot.png' }).waitFor()
    const { parts } = (await messages()).findLast(({ role, parts }) => role === 'user' && parts[0].text === 'Look')
    expect(parts.filter(({ synthetic }) => !synthetic)).toMatchObject([
      { text: 'Look' },
      { mediaType: 'image/png', filename: 'dot.png', data: PNG },
      { text: '<file name="main.ts">\nconst a = "<b>"\n</file>' },
      { mediaType: 'application/pdf', filename: 'paper.pdf' },
    ])

    await page.evaluate(() => sessionStorage.setItem('ballast', 'a'.repeat(4e6)))
    await give('drop', 'more.pdf', '%PDF-1.4'.padEnd(2e6))
    await sees('The browser has no room')
    await button('Remove more.pdf').click()
    await page.getByText('The browser has no room').waitFor({ state: 'detached' })
  })
})
