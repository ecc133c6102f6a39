import { rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createClient } from '../../src/exports/client.ts'
import { createApp } from '../../src/exports/server.ts'
import { scratchDir } from '../support/scratch.ts'
import { AUTH, openSession, reader, startServer } from './support.ts'

/** Taken from the OpenAPI document, so that a new route cannot be forgotten here. */
async function routesOf({ send }, id) {
  const { paths } = (await send('GET', '/openapi.json')).body
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { requestBody }]) => ({
      method: method.toUpperCase(),
      path: path.replace('{sessionId}', id).replace(/\{\w+\}/, 'other'),
      takesBody: requestBody !== undefined,
    })),
  )
  expect(routes.length).toBeGreaterThan(15)
  return routes
}

async function expectRefusals({ send }, routes, request, status, code) {
  expect(routes).not.toEqual([])
  for (const { method, path } of routes) {
    expect(await send(method, path, request), `${method} ${path}`).toMatchObject({
      status,
      headers: { 'content-type': 'application/problem+json' },
      body: { status, code },
    })
  }
}

function silenceLog() {
  const log = vi.spyOn(console, 'error').mockImplementation(() => {})
  onTestFinished(() => log.mockRestore())
  return log
}

const byName = (request) => {
  const user = request.headers.get('authorization')?.slice('Bearer '.length)
  return user && { metadata: { user } }
}

describe('every route', () => {
  it.each([
    ['no token', {}, 401, 'unauthorized'],
    ['a wrong token', { authorization: `${AUTH.authorization}x` }, 401, 'unauthorized'],
    ['a foreign Origin', { ...AUTH, origin: 'https://other.test' }, 403, 'forbidden-origin'],
    ['the Origin of another local port', { ...AUTH, origin: 'http://127.0.0.1:1' }, 403, 'forbidden-origin'],
    ['the Origin null', { ...AUTH, origin: 'null' }, 403, 'forbidden-origin'],
    ['a foreign Host', { ...AUTH, host: 'localhost.other.test' }, 403, 'forbidden-host'],
  ])('refuses %s', async (_, headers, status, code) => {
    const server = await startServer()
    const session = await server.client.createSession()
    await expectRefusals(server, await routesOf(server, session.id), { headers }, status, code)
    expect((await server.client.listSessions()).sessions).toMatchObject([{ id: session.id }])
  })

  it.each([
    ['broken JSON', '{"text":', 400, 'invalid-input'],
    ['JSON that is no object', 'null', 400, 'invalid-input'],
    ['bytes that are not UTF-8', Buffer.from('{"text":"\xe9"}', 'latin1'), 400, 'invalid-input'],
    ['an unknown field', '{"metadata":{"user":"x"}}', 400, 'invalid-input'],
    ['an oversized body', `{${' '.repeat(2_000)}}`, 413, 'body-too-large'],
    ['an oversized body in chunks', ['{', ' '.repeat(600), ' '.repeat(600), '}'], 413, 'body-too-large'],
  ])('that takes a body refuses %s', async (_, body, status, code) => {
    const server = await startServer({ limits: { bodyBytes: 1_000 } })
    const { id } = await server.client.createSession()
    const routes = (await routesOf(server, id)).filter(({ takesBody }) => takesBody)
    await expectRefusals(server, routes, { body }, status, code)
    expect(await server.client.messages(id)).toEqual([])
  })

  it("answers for another user's session as for none", async () => {
    const server = await startServer({ token: undefined, authorize: byName })
    const [one, two] = ['one', 'two'].map((token) => createClient({ baseUrl: server.baseUrl, token }))
    const { id } = await one.createSession()
    const routes = (await routesOf(server, id)).filter(({ path }) => path.includes(id))
    await expectRefusals(server, routes, { headers: { authorization: 'Bearer two' } }, 404, 'session-not-found')
    await expectRefusals(server, routes, { headers: {} }, 401, 'unauthorized')
    expect(await one.fork(id)).toMatchObject({ metadata: { user: 'one' } })
    expect((await two.listSessions()).sessions).toEqual([])
    expect((await one.listSessions()).sessions).toHaveLength(2)
  })
})

describe('the app', () => {
  it.each([
    [{}, /token or authorize/],
    [{ token: '' }, /token or authorize/],
    [{ token: 'two words' }, /without spaces/],
    [{ token: 't', root: '/no/such/folder' }, /not a folder/],
    [{ token: 't', allowedOrigins: ['*'] }, /allowed origin/],
    [{ token: 't', allowedHosts: ['https://chat.test'] }, /allowed host/],
    [{ token: 't', limits: { runs: 0 } }, /limits.runs/],
  ])('cannot be built with %j', async (options, message) => {
    const { runtime } = await startServer()
    expect(() => createApp({ runtime, ...options })).toThrow(message)
  })

  it.each([[undefined], [{}], [{ user: undefined }], [{ user: null }], [{ team: 'a', user: undefined }]])(
    'shows no session where authorize gives the metadata %o',
    async (metadata) => {
      silenceLog()
      const { client } = await startServer({ authorize: () => ({ metadata }) })
      await expect(client.listSessions()).rejects.toMatchObject({ status: 500, code: 'invalid-grant' })
    },
  )

  it('keeps the text of an unknown error from the client', async () => {
    const log = silenceLog()
    const { send } = await startServer({ authorize: () => Promise.reject(new Error('private')) })
    const { status, body } = await send('GET', '/api/config')
    expect([status, body.detail]).toEqual([500, 'The server failed. Its log says why.'])
    expect(log).toHaveBeenCalledWith(new Error('private'))
  })

  it('answers to its own names, and lets allowed origins read answers and refusals', async () => {
    const { send } = await startServer({ allowedHosts: ['Chat.test'], allowedOrigins: ['https://app.test/'] })
    const own = { ...AUTH, host: 'chat.test:8443', origin: 'https://chat.test:8443' }
    expect((await send('POST', '/api/sessions', { headers: own })).status).toBe(201)
    expect((await send('GET', '/', { headers: { host: 'other.test' } })).status).toBe(403)
    const origin = 'https://app.test'
    for (const [method, headers, status] of [
      ['OPTIONS', { origin }, 204],
      ['POST', { origin }, 401],
      ['POST', { ...AUTH, origin }, 201],
    ]) {
      const answer = await send(method, '/api/sessions', { headers })
      expect(answer).toMatchObject({ status, headers: { 'access-control-allow-origin': origin } })
    }
  })

  it('names the field at fault, and takes a body in chunks', async () => {
    const { send, client } = await startServer()
    const { id } = await client.createSession()
    const prompt = (body) => send('POST', `/api/sessions/${id}/prompt`, { body })
    expect((await prompt('{"text":"a","whenBusy":"wait"}')).body.detail).toMatch(/^body.whenBusy: .*"queue"/)
    expect((await prompt('{}')).body.detail).toMatch(/either text or parts/)
    expect((await prompt('{"text":" "}')).body).toMatchObject({ status: 400, detail: 'The prompt is empty.' })
    expect((await send('GET', '/api/sessions?limit=many')).body.detail).toMatch(/^query.limit/)
    expect((await prompt(['\ufeff{"text":', '"hi"}'])).status).toBe(202)
  })
})

describe('worktrees', () => {
  it('stay under the root, also through links', async () => {
    const { client, root } = await startServer()
    const outside = scratchDir()
    symlinkSync(outside, join(root, 'out'))
    symlinkSync('sub', join(root, 'in'))
    for (const worktree of ['..', outside, `${root}-sibling`, 'out', 'out/missing', 'sub/../..']) {
      await expect(client.createSession({ worktree })).rejects.toMatchObject({ status: 403, code: 'outside-root' })
    }
    for (const worktree of ['missing', 'sub/file.txt', 'a\0b']) {
      await expect(client.createSession({ worktree })).rejects.toMatchObject({ status: 400 })
    }
    const { id, worktree } = await client.createSession({ worktree: 'in' })
    expect(worktree).toBe(join(root, 'sub'))

    rmSync(worktree, { recursive: true })
    expect(await client.messages(id)).toEqual([])
    symlinkSync(outside, worktree)
    await expect(client.prompt(id, { text: 'write' })).rejects.toMatchObject({ status: 404 })
  })

  it('hide the sessions that the same store has for other folders', async () => {
    const { client, runtime } = await startServer()
    const own = await client.createSession()
    const { id } = await runtime.createSession({ worktree: scratchDir() })
    expect((await client.listSessions({ limit: 1 })).sessions).toMatchObject([{ id: own.id }])
    await expect(client.getSession(id)).rejects.toMatchObject({ status: 404 })
  })

  it("are under each user's own root, and absent without any", async () => {
    const root = scratchDir()
    const rooted = await startServer({ authorize: () => ({ metadata: { user: 'one' }, root }) })
    expect((await rooted.client.createSession()).worktree).toBe(root)
    await expect(rooted.client.createSession({ worktree: rooted.root })).rejects.toMatchObject({ status: 403 })
    const { client } = await startServer({ root: undefined })
    expect((await client.createSession()).worktree).toBeUndefined()
    await expect(client.createSession({ worktree: root })).rejects.toMatchObject({ status: 403 })
  })
})

describe('limits', () => {
  it('refuse one run too many, but never a stop or a prompt that queues', async () => {
    const { client } = await startServer({ limits: { runs: 1 } })
    const [first, second] = [await openSession(client), await openSession(client)]
    await expect(client.prompt(second.id, { text: ' ' })).rejects.toMatchObject({ status: 400 })
    await client.prompt(first.id, { text: 'hold' })
    await expect(client.prompt(second.id, { text: 'hi' })).rejects.toMatchObject({ status: 429, code: 'too-many-runs' })
    await client.prompt(first.id, { text: 'next', whenBusy: 'queue' })
    await client.stop(first.id)
    await first.seen.until('idle')
    await vi.waitFor(() => client.prompt(second.id, { text: 'hi' }), { timeout: 60_000 })
  })

  it('refuse one stream too many, until another is closed', async () => {
    const { client, send } = await startServer({ limits: { streams: 1 } })
    const { id } = await client.createSession()
    const path = `/api/sessions/${id}/events`
    expect((await send('HEAD', path)).status).toBe(200)
    expect((await send('GET', path, { headers: { ...AUTH, 'last-event-id': 'x' } })).status).toBe(400)
    const first = reader(client, id)
    await first.until('session.messages')
    expect(await send('GET', path)).toMatchObject({ status: 429, body: { code: 'too-many-streams' } })
    await first.leave()
    await reader(client, id).until('session.messages')
  })
})
