import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest'
import { createClient } from '../../src/exports/client.ts'
import { freePort } from '../support/postgres.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { HOLD, heldProcess, story } from './app/story.js'
import {
  asScript,
  BUILD_LIMIT_MS,
  environment,
  HAS_TOOLS,
  installedApp,
  recipe,
  STORY,
  succeed,
  TOOLS,
  writeFiles,
} from './support.ts'

const TOKEN = 'secret'
const { files, commands } = recipe('Next.js')
const [[BUILD, START]] = commands
const STANDALONE = { 'next.config.mjs': files['next.config.mjs'].replace('{', "{ output: 'standalone',") }

const AI_TOOLS_ROUTE = `
  import { Agent } from 'belay-agent'
  import { scriptedModel } from 'belay-agent/testing'
  import { fromAiTools } from 'belay-agent/tools'
  import { toUIMessageStreamResponse } from 'belay-agent/ui'

  export function POST() {
    const model = scriptedModel([{ calls: [{ name: 'weather' }] }, 'done'])
    const tools = fromAiTools({ weather: { description: 'Weather', execute: () => 'It snows.' } })
    return toUIMessageStreamResponse(new Agent({ model, tools }).run('Go'))
  }`

/** Each load of this route makes a runtime of its own. */
const RELOADING_ROUTE = (edition: string) => `
  import { createRuntime } from 'belay-agent/session'
  import { agent } from '../../agent.js'

  const runtime = createRuntime({ agent })

  export const GET = () => new Response('${edition}')

  export async function POST(request) {
    const { id, prompt, stop, revert } = await request.json()
    const session = await (await runtime).openSession(id)
    if (prompt) return Response.json((await session.prompt(prompt)).messageId)
    await (stop ? session.stop(stop) : session.revert(revert))
    return Response.json(null)
  }`

describe.skipIf(!HAS_TOOLS)('Next.js', { timeout: BUILD_LIMIT_MS }, () => {
  const app = installedApp()

  beforeAll(() => {
    // Turbopack follows no link out of the project, so Next.js is copied in.
    const filter = (path: string) => !/^\/(@oven|bun|@?esbuild|\.bin\/(bunx?|esbuild))\b/.test(path.slice(TOOLS.length))
    cpSync(TOOLS, join(app, 'node_modules'), { recursive: true, force: false, verbatimSymlinks: true, filter })
  })

  beforeEach(() => {
    rmSync(join(app, 'app'), { recursive: true, force: true })
    writeFiles(app, files)
  })

  function nextEnvironment() {
    const env = environment({ BELAY_TOKEN: TOKEN, HOSTNAME: '127.0.0.1' })
    return { ...env, PATH: `${app}/node_modules/.bin:${env.PATH}` }
  }

  async function serve(cwd: string, line: string) {
    const env = { ...nextEnvironment(), PORT: String(await freePort()) }
    const script = asScript(line.includes('next') ? `${line} --hostname 127.0.0.1` : line)
    const server = spawn('sh', ['-c', script], { cwd, env, detached: true })
    const exited = once(server, 'exit')
    onTestFinished(async () => {
      if (server.exitCode === null) process.kill(-server.pid, 'SIGKILL')
      await exited
    })
    let printed = ''
    await new Promise((resolve, reject) => {
      function hear(text) {
        printed += text
        if (printed.includes('Ready in')) resolve(undefined)
      }
      for (const stream of [server.stdout, server.stderr]) stream.on('data', hear)
      exited.then(() => reject(new Error(printed)))
    })
    const url = `http://127.0.0.1:${env.PORT}`
    const client = createClient({ baseUrl: url, token: TOKEN })
    const post = (path: string, body = {}) => fetch(url + path, { method: 'POST', body: JSON.stringify(body) })
    return { url, client, post, worktree: env.PROJECT, printed: () => printed }
  }

  /** Moves the standalone output to where no `node_modules` is above it. */
  function serveStandalone() {
    const away = scratchDir()
    cpSync(join(app, '.next/standalone'), away, { recursive: true, verbatimSymlinks: true })
    return serve(away, 'node server.js')
  }

  async function expectStory({ client, worktree, printed }: Awaited<ReturnType<typeof serve>>) {
    expect(await story(overHttp(client, (await client.createSession()).id), worktree)).toEqual(STORY)
    expect(printed()).not.toContain('BelayWarning')
  }

  test('the documented route runs a turn, a stop and an undo', async () => {
    expect(await succeed(app, BUILD, nextEnvironment())).not.toMatch(/warning/i)
    await expectStory(await serve(app, START))
  })

  test.each([
    ['Turbopack', BUILD],
    ['webpack', `${BUILD} --webpack`],
  ])('so does its standalone output, built by %s', async (_, build) => {
    writeFiles(app, STANDALONE)
    expect(await succeed(app, build, nextEnvironment())).not.toMatch(/warning/i)
    await expectStory(await serveStandalone())
  })

  test('with no configuration, AI SDK tools work, and a standalone session is refused', async () => {
    writeFiles(app, {
      'next.config.mjs': "export default { output: 'standalone' }",
      'app/weather/route.js': AI_TOOLS_ROUTE,
    })
    expect(await succeed(app, BUILD, nextEnvironment())).not.toMatch(/warning/i)
    await expectStory(await serve(app, START))
    const { client, post, printed, worktree } = await serveStandalone()
    expect(await (await post('/weather')).text()).toContain('"output":"It snows."')
    await expect(client.createSession()).rejects.toMatchObject({ status: 500 })
    await expect.poll(printed).toContain("serverExternalPackages: ['belay-agent']")
    expect(readdirSync(worktree)).toEqual(['notes.txt'])
  })

  test('in next dev, a turn can be stopped and undone after a reload, and the next has the new agent', async () => {
    const agentCode = readFileSync(join(app, 'agent.js'), 'utf8')
    onTestFinished(() => writeFiles(app, { 'agent.js': agentCode }))
    writeFiles(app, { 'app/own/route.js': RELOADING_ROUTE('first') })
    const { url, client, post, worktree } = await serve(app, 'next dev')
    const { id } = await client.createSession()
    const session = overHttp(client, id)
    const messageId = await (await post('/own', { id, prompt: JSON.stringify(HOLD) })).json()
    const pid = await heldProcess(client.events(id, { after: 0 }))

    writeFiles(app, { 'agent.js': agentCode.replace('first', 'second'), 'app/own/route.js': RELOADING_ROUTE('second') })
    await expect.poll(async () => (await fetch(`${url}/own`)).text(), { timeout: 120_000 }).toBe('second')
    expect(isRunning(pid)).toBe(true)
    await post('/own', { id, stop: 'force' })
    await expect.poll(async () => (await client.getSession(id)).status.type).toBe('idle')
    expect(isRunning(pid)).toBe(false)
    await post('/own', { id, revert: { messageId } })
    expect(readdirSync(worktree)).toEqual(['notes.txt'])

    const { messages } = await (await session.prompt('[]')).result
    expect(JSON.stringify(messages)).toContain('second edition')
  })
})

/** What `story` needs of a session, through the HTTP API. */
function overHttp(client, id: string) {
  return {
    async prompt(text: string) {
      const { runId, messageId } = await client.prompt(id, { text })
      async function* events() {
        for await (const event of client.events(id, { after: 0 })) if (event.runId === runId) yield event
      }
      async function finish() {
        for await (const { type, status } of events())
          if (type === 'finish') return { status, messages: await client.messages(id) }
      }
      return { messageId, result: finish(), [Symbol.asyncIterator]: events }
    },
    stop: (mode) => client.stop(id, mode),
    revert: (target) => client.revert(id, target),
  }
}
