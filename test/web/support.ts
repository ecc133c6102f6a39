import { spawnSync } from 'node:child_process'
import { chromium, firefox } from 'playwright-core'
import { afterAll, beforeAll, describe, expect, onTestFinished } from 'vitest'
import { createClient } from '../../src/client/index.ts'
import { Agent, agentTool, defineTool } from '../../src/exports/core.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { createApp, listen } from '../../src/server/index.ts'
import { MemoryStore } from '../../src/store/index.ts'
import { scriptedModel } from '../../src/testing/index.ts'
import { startCli } from '../support/cli.ts'
import { KILL_GRACE_MS } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'

/** This only ends a test that hangs. It is long so that a busy machine never reaches it. */
export const WAIT_MS = 60_000
const TOKEN = 'a+token/for&the%20web=='

const which = (program) => spawnSync('which', [program], { encoding: 'utf8' }).stdout?.trim()

export const CHROMIUM = which('chromium')
const FIREFOX = which('firefox-esr')

const BROWSERS = {
  Chromium: { path: CHROMIUM, launch: launchChromium },
  Firefox: { path: FIREFOX, launch: launchFirefox },
}

function launchChromium() {
  const args = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic']
  return chromium.launch({ executablePath: CHROMIUM, args })
}

/** The system's own Firefox, driven through WebDriver BiDi. It ignores the `colorScheme` of a profile. */
async function launchFirefox() {
  const browser = await firefox.launch({
    channel: 'moz-firefox',
    executablePath: FIREFOX,
    // With this, Firefox ends itself rather than connect to another machine. The preferences keep it from trying.
    env: { ...process.env, MOZ_DISABLE_NONLOCAL_CONNECTIONS: '1' },
    firefoxUserPrefs: {
      'network.dns.disabled': true,
      'network.trr.mode': 5,
      'network.proxy.type': 0,
      'network.captive-portal-service.enabled': false,
      'services.settings.server': 'data:,#remote-settings-dummy/v1',
      'dom.push.connection.enabled': false,
      'browser.region.network.url': '',
      'ui.prefersReducedMotion': 1,
    },
  })
  // Playwright sends this command for each new profile, with no option to leave it out, and Firefox ESR 153 lacks it.
  const session = browser._connection.toImpl(browser)._browserSession
  const send = session.send.bind(session)
  session.send = async (method, params) => (method === 'emulation.setMediaFeaturesOverride' ? {} : send(method, params))
  return browser
}

/** In Firefox, Playwright's `fill` assigns to `value`, which React does not take for an edit. This runs in the page. */
function fillByEditing() {
  const insert = (text) => void document.execCommand('insertText', false, text)
  // The empty setter keeps Playwright's own version out, whichever script runs first.
  Object.defineProperty(window, '__pw_bidiInsertText', { get: () => insert, set() {} })
}

/** As a delta, it holds a reply up until `resume()`. */
export const PAUSE = '<pause>'

export const call = (name, args = {}) => ({ name, args })

export const eventually = (read) => expect.poll(read, { timeout: WAIT_MS })

const stubborn = defineTool({
  name: 'stubborn',
  description: 'Ignores its signal',
  parameters: { type: 'object' },
  readOnly: true,
  execute: () => new Promise(() => {}),
})

function pausable(model) {
  let resume
  const resumed = new Promise((resolve) => (resume = resolve))
  async function doStream(request) {
    const { stream } = await model.doStream(request)
    const transform = (part, out) => (part.delta === PAUSE ? resumed : out.enqueue(part))
    return { stream: stream.pipeThrough(new TransformStream({ transform })) }
  }
  return { model: { ...model, doStream }, resume }
}

/** The real app on a real port, with real tools in a scratch folder, and a model that gives `replies`. */
export async function startServer(
  replies,
  { files, mode = 'auto', history, inMemory, rootless, recording, suggestions, more = [] } = {},
) {
  const root = scratchDir(files)
  const { model, resume } = pausable(scriptedModel(replies))
  const tools = [...workspaceTools(), stubborn, ...more]
  const task = agentTool(new Agent({ model, tools }), { name: 'task', description: 'Delegates' })
  const agent = new Agent({
    model,
    tools: [...tools, task],
    permissions: { mode },
    graceMs: KILL_GRACE_MS,
    maxRetries: 0,
  })
  const store = history || inMemory ? new MemoryStore() : undefined
  const runtime = await startRuntime(agent, { store, recording })
  const app = createApp({
    runtime,
    token: TOKEN,
    root: rootless ? undefined : root,
    config: { permissionMode: mode, suggestions },
  })
  const listener = await listen(app, '127.0.0.1', 0)
  const url = `http://127.0.0.1:${listener.port}/`
  onTestFinished(() => listener.drain(() => runtime.close()))
  if (history) {
    const { id } = await runtime.createSession({ worktree: root, title: 'An old session' })
    await store.update(id, (record) => ({ record, messages: history }))
  }
  return {
    root,
    runtime,
    store,
    url,
    link: `${url}#token=${encodeURIComponent(TOKEN)}`,
    token: TOKEN,
    client: createClient({ baseUrl: url, token: TOKEN }),
    resume,
  }
}

/** Starts `belay serve` on a free port, and resolves once it has printed its link. */
export async function startServe(flags, options) {
  const cli = startCli(['serve', '--port', '0', ...flags], options)
  let output = ''
  cli.child.stdout.on('data', (text) => (output += text))
  await cli.printed('\n')
  const link = output.trim()
  return { ...cli, link, url: link.split('#')[0] }
}

/** One browser for a suite. Each `open` is a new profile, and fails its test on a page error or a blocked resource. */
export function useBrowser(name = 'Chromium') {
  let browser
  beforeAll(async () => {
    browser = await BROWSERS[name].launch()
  })
  afterAll(() => browser?.close())

  return async function open(url, options = {}) {
    const context = await browser.newContext({ reducedMotion: 'reduce', ...options })
    context.setDefaultTimeout(WAIT_MS)
    if (name === 'Firefox') await context.addInitScript(fillByEditing)
    const faults = []
    context.on('weberror', (error) => faults.push(error.error().message))
    context.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()))
    onTestFinished(async () => {
      await context.close()
      expect(faults).toEqual([])
    })
    return openTab(context, url)
  }
}

/** Runs a suite in Chromium and again in Firefox. `suite` is given the browser's `open`, and its name. */
export function describeInBothBrowsers(title, suite) {
  for (const [name, { path }] of Object.entries(BROWSERS)) {
    describe.skipIf(!path)(`${title}, in ${name}`, () => suite(useBrowser(name), name))
  }
}

export async function openTab(context, url) {
  const page = await context.newPage()
  await page.goto(url)
  const box = page.getByRole('textbox', { name: 'Message' })
  const button = (name, within = page) => within.getByRole('button', { name, exact: true })
  const conversation = page.getByRole('region', { name: 'Conversation' })
  return {
    page,
    box,
    button,
    conversation,
    dialog: page.getByRole('dialog'),
    sees: (text) => page.getByRole('main').getByText(text).first().waitFor(),
    /** The outcome on each tool card, in order. */
    outcomes: () => conversation.locator('.tool-state').allInnerTexts(),
    async say(text) {
      // A dialog closes at the server's reply, which may come after the events. Until then the box takes no keys.
      await page.getByRole('dialog').waitFor({ state: 'detached' })
      await box.fill(text)
      await box.press('Enter')
    },
  }
}
