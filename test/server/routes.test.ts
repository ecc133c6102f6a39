import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Hono } from 'hono'
import { describe, expect, it } from 'vitest'
import { ApiError, createClient } from '../../src/exports/client.ts'
import { Agent } from '../../src/exports/core.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { BelayError } from '../../src/messages/index.ts'
import { FAILURES } from '../../src/model/failure.ts'
import { problem } from '../../src/server/problem.ts'
import { linesOf, startRuntime } from '../support/sessions.ts'
import { AUTH, openSession, startServer, TOKEN } from './support.ts'

describe('sessions over HTTP', () => {
  it('are created in the root without a body, listed by page, and deleted', async () => {
    const { client, send, root } = await startServer()
    const first = await send('POST', '/api/sessions', { headers: { ...AUTH, 'content-type': 'application/json' } })
    expect(first).toMatchObject({ status: 201, body: { worktree: root, status: { type: 'idle' }, waiting: [] } })
    const second = await client.createSession({ worktree: 'sub', title: '<b>Second</b>' })
    expect(await client.getSession(second.id)).toMatchObject({ worktree: join(root, 'sub'), title: '<b>Second</b>' })

    const page = await client.listSessions({ limit: 1 })
    const rest = await client.listSessions({ limit: 1, cursor: page.cursor })
    expect([...page.sessions, ...rest.sessions].map(({ id }) => id)).toEqual([second.id, first.body.id])
    expect(rest.cursor).toBeUndefined()

    await client.deleteSession(second.id)
    const error = await client.getSession(second.id).catch((error) => error)
    expect(error).toBeInstanceOf(ApiError)
    expect(error).toMatchObject({ status: 404, code: 'session-not-found' })
  })

  it('start nothing twice for a repeated id, page their messages backwards, fork and compact', async () => {
    const { client } = await startServer()
    const { id, seen } = await openSession(client)
    for (const text of ['one', 'two']) {
      await client.prompt(id, { parts: [{ type: 'text', text }], id: text })
      await seen.until('idle')
    }
    expect(await client.prompt(id, { text: 'one', id: 'one' })).toMatchObject({ messageId: 'one' })
    const last = await client.messagePage(id, { limit: 3 })
    const earlier = await client.messagePage(id, { limit: 3, cursor: last.cursor })
    expect(linesOf(last.messages)).toEqual(['assistant: re one', 'user: two', 'assistant: re two'])
    expect(earlier).toEqual({ messages: (await client.messages(id)).slice(0, 1) })

    const fork = await client.fork(id, { messageId: 'two' })
    expect(linesOf(await client.messages(fork.id))).toEqual(['user: one', 'assistant: re one'])
    expect(await client.compact(id)).toMatchObject({ status: 'completed' })
    expect((await client.messages(id)).at(-1).parts[0].type).toBe('compaction')
  })

  it('refuse file data that no provider could read, and take base64 as tools write it', async () => {
    const { client } = await startServer()
    const { id } = await client.createSession()
    const send = (data, to = id) => client.prompt(to, { parts: [{ type: 'file', mediaType: 'image/png', data }] })
    for (const data of ['./photo.png', 'plain text', 'file:///photo.png']) {
      await expect(send(data)).rejects.toMatchObject({ status: 400, message: expect.stringContaining('base64') })
    }
    expect(await client.messages(id)).toEqual([])
    for (const data of ['aGk=', 'aGVs\nbG8=\n', 'data:image/png;base64,aGk=', 'A'.repeat(7e6)]) {
      await send(data, (await client.createSession()).id)
    }
  })

  it('answer 502 when the model fails to summarise', async () => {
    const model = scriptedModel(['Hello', { error: new Error('No credit left') }])
    const { client } = await startServer({ runtime: await startRuntime(new Agent({ model })) })
    const { id, seen } = await openSession(client)
    await client.prompt(id, { text: 'Hi' })
    await seen.until('idle')
    await expect(client.compact(id)).rejects.toMatchObject({ status: 502, code: 'model-error' })
    for (const code of Object.keys(FAILURES)) {
      const failing = new Hono().get('/', (c) => problem(new BelayError(code, ''), c))
      expect([code, (await failing.request('/')).status]).toEqual([code, 502])
    }
  })

  it('take a body without a length that an outer app has already read', async () => {
    const { app } = await startServer()
    const outer = new Hono().use((c, next) => c.req.json().then(next)).route('/agent', app)
    const response = await outer.request('/agent/api/sessions', {
      method: 'POST',
      headers: AUTH,
      body: '{"title":"Read"}',
    })
    expect(await response.json()).toMatchObject({ title: 'Read' })
  })

  it('answer 409 while busy, and hand queued prompts back on a stop', async () => {
    const { client, send } = await startServer()
    const { id, seen } = await openSession(client)
    expect(await send('POST', `/api/sessions/${id}/stop`)).toMatchObject({ status: 202, body: { unsent: [] } })
    const { messageId } = await client.prompt(id, { text: 'hold' })
    await seen.until('text-delta')
    for (const refused of [
      () => client.prompt(id, { text: 'more' }),
      () => client.revert(id, { messageId }),
      () => client.unrevert(id),
      () => client.fork(id),
      () => client.compact(id),
      () => client.deleteSession(id),
    ]) {
      await expect(refused()).rejects.toMatchObject({ status: 409, code: 'busy' })
    }
    await client.prompt(id, { text: 'later', whenBusy: 'queue' })
    expect((await client.getSession(id)).waiting).toMatchObject([{ input: 'later' }])
    expect(await client.stop(id)).toEqual({ unsent: ['later'] })
    expect(await seen.until('finish')).toMatchObject({ status: 'stopped', cause: { source: 'user' } })
  })

  it('wait for an approval, and take a permission mode', async () => {
    const { client, root } = await startServer()
    const { id, seen } = await openSession(client)
    await client.prompt(id, { text: 'shell' })
    const { requestId } = await seen.until('permission-asked')
    expect(await client.pendingPermissions(id)).toMatchObject([{ requestId, name: 'shell' }])
    await client.replyPermission(id, requestId, 'deny')
    expect(await seen.until('tool-end')).toMatchObject({ status: 'denied' })
    await seen.until('idle')
    await expect(client.replyPermission(id, requestId, 'allow')).rejects.toMatchObject({ status: 404 })
    expect(existsSync(join(root, 'ran'))).toBe(false)

    await client.setPermissionMode(id, 'auto')
    await client.prompt(id, { text: 'shell' })
    await seen.until('idle')
    expect(existsSync(join(root, 'ran'))).toBe(true)
  })

  it('preview, undo and redo on disk, and name the files of a conflict', async () => {
    const { client, root } = await startServer()
    const file = join(root, 'new.txt')
    const { id, seen } = await openSession(client)
    const { messageId } = await client.prompt(id, { text: 'write' })
    await seen.until('idle')
    expect(await client.diff(id, messageId)).toMatchObject([{ file: 'new.txt', status: 'added' }])
    expect(await client.diff(id, messageId, { path: 'new.txt', maxLength: 0 })).toMatchObject([{ omitted: {} }])
    expect(await client.diff(id, messageId, { path: 'other.txt' })).toEqual([])
    await expect(client.diff(id, messageId, { path: '/new.txt' })).rejects.toMatchObject({ status: 400 })
    expect(await client.previewRevert(id, { messageId })).toMatchObject({ restored: ['new.txt'] })
    expect(existsSync(file)).toBe(true)

    expect(await client.revert(id, { messageId })).toMatchObject({ revert: { messageId }, status: { type: 'idle' } })
    expect(await client.previewUnrevert(id)).toMatchObject({ restored: ['new.txt'] })
    expect([existsSync(file), await client.diff(id)]).toEqual([false, []])
    expect((await client.unrevert(id)).revert).toBeUndefined()
    expect(readFileSync(file, 'utf8')).toBe('from the agent\n')

    writeFileSync(file, 'mine\n')
    const conflict = { status: 409, code: 'revert-conflict', files: ['new.txt'] }
    await expect(client.revert(id, { messageId })).rejects.toMatchObject(conflict)
    await client.revert(id, { messageId, onConflict: 'skip' })
    expect(readFileSync(file, 'utf8')).toBe('mine\n')
  })

  it('refuses to undo only the files of a session that has no worktree', async () => {
    const { client } = await startServer({ root: undefined })
    const { id, seen } = await openSession(client)
    await client.setPermissionMode(id, 'auto')
    const { messageId } = await client.prompt(id, { text: 'look' })
    await seen.until('idle')
    await expect(client.revert(id, { messageId, only: 'files' })).rejects.toMatchObject({
      status: 409,
      code: 'not-bound',
    })
  })
})

describe('the app', () => {
  it('serves the page and the API under a path, and leaves the outer app its own routes', async () => {
    const { app } = await startServer()
    const outer = new Hono().route('/chat', app).get('/chat/own/', (c) => c.text('own'))
    const client = createClient({ baseUrl: '/chat/', token: TOKEN, fetch: outer.request })
    const { id, seen } = await openSession(client)
    await client.prompt(id, { text: 'hi' })
    await seen.until('idle')
    expect(linesOf(seen.messages)).toEqual(['user: hi', 'assistant: re hi'])
    await expect(client.getSession('none')).rejects.toMatchObject({ code: 'session-not-found' })
    expect(await (await outer.request('https://elsewhere.test/chat/own/')).text()).toBe('own')

    expect((await outer.request('/chat')).headers.get('location')).toBe('./chat/')
    const page = await outer.request('/chat/')
    expect(page.headers.get('content-security-policy')).toMatch(/script-src 'self';.*img-src 'self' data:;/)
    const script = /<script[^>]* src="([^"]+)"/.exec(await page.text())[1]
    const asset = await outer.request(new URL(script, 'http://localhost/chat/'))
    expect([asset.status, asset.headers.get('content-type')]).toEqual([200, 'text/javascript; charset=utf-8'])
  })

  it.each(['/chat', ''])(
    'mounted at "%s/", refuses unknown API paths and shadows none of the outer app',
    async (base) => {
      const { app } = await startServer()
      const outer = new Hono()
        .use((_, next) => next())
        .route(base || '/', app)
        .get(`${base}/api/own/*`, (c) => c.text('own', 404))
        .get(`${base}/assets/own.js`, (c) => c.text('own'))
      for (const method of ['GET', 'POST']) {
        const answer = await outer.request(`${base}/api/none`, { method })
        expect([answer.status, answer.headers.get('content-type')]).toEqual([404, 'application/problem+json'])
        expect(await answer.json()).toMatchObject({ code: 'route-not-found' })
      }
      for (const path of ['/api/own/x', '/assets/own.js']) {
        expect(await (await outer.request(`https://elsewhere.test${base}${path}`)).text()).toBe('own')
      }
    },
  )

  it.each(['/assets/..%2F..%2F..%2Fpackage.json', '/assets/none.js', '/api/none'])(
    'has nothing at %s',
    async (path) => {
      const { send } = await startServer()
      const answer = await send('GET', path)
      expect(answer).toMatchObject({ status: 404, body: { code: 'route-not-found' } })
    },
  )

  it('describes exactly its own routes, to anyone', async () => {
    const { app, send } = await startServer()
    expect((await send('GET', '/healthz', { headers: { host: 'balancer.test' } })).status).toBe(200)
    const { paths } = (await send('GET', '/openapi.json', { headers: {} })).body
    const described = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/\{(\w+)\}/g, ':$1')}`),
    )
    const served = app.routes.filter(
      ({ method, path }) => !['OPTIONS', 'ALL'].includes(method) && path.startsWith('/api'),
    )
    expect(new Set(described)).toEqual(new Set(served.map(({ method, path }) => `${method} ${path}`)))
    expect(paths['/api/sessions/{sessionId}/stop'].post.requestBody).toMatchObject({
      required: false,
      content: { 'application/json': { schema: { properties: { mode: { enum: ['graceful', 'auto', 'force'] } } } } },
    })
  })
})
