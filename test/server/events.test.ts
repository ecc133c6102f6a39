import { once } from 'node:events'
import { get } from 'node:http'
import { format } from 'node:util'
import fc from 'fast-check'
import { describe, expect, it, onTestFinished, vi } from 'vitest'
import { createClient } from '../../src/exports/client.ts'
import { AUTH, openSession, reader, startServer, TOKEN } from './support.ts'

/** A `fetch` whose streams each break after the next of these numbers of bytes. */
function breakingAfter(sizes) {
  return async (url, init) => {
    const response = await fetch(url, init)
    let left = (url.endsWith('/events') && sizes.shift()) || Number.POSITIVE_INFINITY
    const transform = (chunk, controller) => {
      controller.enqueue(chunk.subarray(0, left))
      left -= chunk.length
      if (left <= 0) controller.terminate()
    }
    return new Response(response.body.pipeThrough(new TransformStream({ transform })), response)
  }
}

describe('an event stream', () => {
  it('gives exactly the stored state, with nothing twice, wherever its connections break', async () => {
    const { client, baseUrl } = await startServer()
    const sizes = fc.array(fc.integer({ min: 400, max: 4_000 }), { minLength: 2, maxLength: 4 })
    const property = fc.asyncProperty(sizes, async (cuts) => {
      const states = []
      const flaky = createClient({ baseUrl, token: TOKEN, fetch: breakingAfter([...cuts]) })
      const { id, seen } = await openSession(flaky, { onConnection: (state) => states.push(state) })
      await client.prompt(id, { text: 'count' })
      await seen.until('idle')
      await seen.leave()
      expect(seen.messages).toEqual(await client.messages(id))
      expect(seen.messages[0].outcome).toEqual({ status: 'completed' })
      const deltas = seen.events.filter(({ type }) => type === 'text-delta').map(({ text }) => text)
      expect(deltas.join('')).toBe(seen.messages[1].parts.find(({ type }) => type === 'text').text)
      expect(states.slice(0, 3)).toEqual(['open', 'reconnecting', 'open'])
    })
    await fc.assert(property, { seed: 6, numRuns: 6 })
  })

  it('leaves the run going when it is closed, and brings a late reader up to date', async () => {
    const { client } = await startServer()
    const { id, seen } = await openSession(client)
    await client.prompt(id, { text: 'hold' })
    await seen.until('text-delta')
    await seen.leave()
    const late = reader(client, id)
    expect(await late.until('session.messages')).toMatchObject({ status: { type: 'busy' } })
    await client.stop(id)
    expect(await late.until('finish')).toMatchObject({ cause: { source: 'user' } })
    await late.until('idle')
    expect(late.messages).toEqual(await client.messages(id))
  })

  it('drops a reader that takes nothing, while the runs go on', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {})
    onTestFinished(() => log.mockRestore())
    const { client, baseUrl } = await startServer({ limits: { stallMs: 8_000, streams: 2 } })
    const { id, seen } = await openSession(client)
    const [stalled] = await once(get(`${baseUrl}/api/sessions/${id}/events`, { headers: AUTH }), 'response')
    // More than the sockets between them can hold.
    for (let turn = 0; turn < 4; turn++) {
      await client.prompt(id, { text: 'flood' })
      await seen.until('idle')
    }
    // The third stream gets in only once the stalled one has been dropped.
    await reader(client, id).until('session.messages')
    const [error] = await once(stalled.resume(), 'error')
    expect(error.code).toBe('ECONNRESET')
    expect(log.mock.calls.map((args) => format(...args))).toEqual([
      'stream-stalled: Dropped a stream unread for 8000 ms.',
    ])
  })

  it('logs nothing for a reader whose connection breaks', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {})
    onTestFinished(() => log.mockRestore())
    const { client, baseUrl } = await startServer({ limits: { streams: 1 } })
    const { id } = await client.createSession()
    const follow = async () =>
      (await once(get(`${baseUrl}/api/sessions/${id}/events`, { headers: AUTH }), 'response'))[0]
    let response = await follow()
    response.on('error', () => {}).socket.resetAndDestroy()
    do response = (await follow()).resume()
    while (response.statusCode !== 200)
    expect(log).not.toHaveBeenCalled()
    response.destroy()
  })

  it('sends a comment while nothing happens', async () => {
    const { client, app } = await startServer()
    const { id } = await client.createSession()
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] })
    onTestFinished(() => void vi.useRealTimers())
    const { body } = await app.request(`/api/sessions/${id}/events`, { headers: AUTH })
    let text = ''
    for await (const chunk of body.pipeThrough(new TextDecoderStream())) {
      text += chunk
      if (text.endsWith('\n:\n\n')) break
      vi.advanceTimersByTime(10_000)
    }
    expect(text).toMatch(/^id: \d+\ndata: \{"type":"session.messages".*\n\ndata: \{"type":"session.updated"/)
  })
})

describe('the client', () => {
  it('gives up on a connection that says nothing, and makes another', async () => {
    const { client, baseUrl } = await startServer()
    const { id } = await client.createSession()
    const silent = [new Promise(() => {}), new Response(new ReadableStream())]
    const patient = createClient({ baseUrl, token: TOKEN, fetch: (url, init) => silent.shift() ?? fetch(url, init) })
    expect(await reader(patient, id, { silenceMs: 200 }).until('session.messages')).toMatchObject({ sessionId: id })
  })

  it('ends its events with the refusal when the token is wrong or the session is deleted', async () => {
    const { client, baseUrl } = await startServer()
    const { id, seen } = await openSession(client)
    await expect(createClient({ baseUrl, token: 'wrong' }).events(id).next()).rejects.toMatchObject({ status: 401 })
    await client.deleteSession(id)
    await expect(seen.until('finish')).rejects.toMatchObject({ status: 404 })
  })

  it('ends its events quietly on its signal', async () => {
    const { client } = await startServer()
    const leave = new AbortController()
    const { seen } = await openSession(client, { signal: leave.signal })
    await seen.until('session.updated')
    const waiting = seen.until('finish')
    leave.abort()
    await expect(waiting).rejects.toThrow('The events ended')
  })
})
