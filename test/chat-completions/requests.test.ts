import { execFileSync, spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { createServer, request as forward } from 'node:http'
import { createServer as createSecureServer, Agent as SecureAgent } from 'node:https'
import { connect } from 'node:net'
import { join } from 'node:path'
import { afterEach, describe, expect, test, vi } from 'vitest'
import { Agent } from '../../src/exports/core.ts'
import { chatCompletions } from '../../src/exports/models.ts'
import { scratchDir } from '../support/scratch.ts'
import { listening, refuse, says, serve } from './support.ts'

const ask = (options, settings = {}) =>
  new Agent({ model: chatCompletions({ model: 'm', ...options }), maxRetries: 0, ...settings }).run('Go').result

const HAS_OPENSSL = spawnSync('openssl', ['version']).status === 0

afterEach(() => void vi.unstubAllEnvs())

test.each([
  [undefined, /model must/],
  [{ baseURL: 'http://localhost/v1' }, /model must/],
  [{ baseURL: 'localhost:8080/v1', model: 'm' }, /baseURL must/],
  [{ model: 'm' }, /baseURL must/],
  [
    { baseURL: 'http://localhost', model: 'm', apiKey: 'hunter\n2' },
    /^chatCompletions: the API key has a character[^2]*$/,
  ],
  [{ baseURL: 'http://localhost', model: 'm', headers: { 'a b': 'c' } }, /the header "a b"/],
])('the options %j are refused at once', (options, message) => {
  expect(() => chatCompletions(options)).toThrow(message)
})

test.each(['', '/', '/chat/completions'])('a base URL may end in %j, and keeps its query', async (end) => {
  const { baseURL, requests } = await serve(() => says('Hi'))
  await ask({ baseURL: `${baseURL}${end}?api-version=1` })
  expect(requests[0].url).toBe('/v1/chat/completions?api-version=1')
})

test('a request has the key, the headers and the settings, and nothing else', async () => {
  const { baseURL, requests } = await serve(() => says('Hi'))
  const providerOptions = { chatCompletions: { reasoning_effort: 'low', stream: false } }
  const modelOptions = { maxOutputTokens: 9, temperature: 0, headers: { 'X-B': 'call' }, providerOptions }
  await ask({ baseURL, apiKey: 'key\n', headers: { 'X-A': 'a', 'x-b': 'b' } }, { modelOptions, system: 'Be brief.' })
  expect(requests[0].headers).toMatchObject({ authorization: 'Bearer key', 'x-a': 'a', 'x-b': 'call' })
  expect(requests[0].body).toEqual({
    ...{ model: 'm', max_tokens: 9, temperature: 0, reasoning_effort: 'low' },
    ...{ stream: true, stream_options: { include_usage: true } },
    messages: [
      { role: 'system', content: 'Be brief.' },
      { role: 'user', content: 'Go' },
    ],
  })
})

test.each(['openai-compatible', 'openaiCompatible'])(
  "options for the AI SDK's package under %s are sent",
  async (name) => {
    const { baseURL, requests } = await serve(() => says('Hi'))
    await ask(
      { baseURL },
      { modelOptions: { providerOptions: { [name]: { reasoningEffort: 'low', provider: { zdr: true } } } } },
    )
    expect(requests[0].body).toMatchObject({ reasoning_effort: 'low', provider: { zdr: true } })
  },
)

test('a key that the server quotes is in no error', async () => {
  const { agent } = await serve((_body, response) => refuse(response, 'Wrong: Bearer sk-hunter2, az-hunter2', 401), {
    apiKey: 'sk-hunter2',
    headers: { 'Api-Key': 'az-hunter2' },
  })
  const result = await agent.run('Go').result
  expect(result.error.message).toContain('Wrong: Bearer [key], [key]')
  expect(JSON.stringify([result.messages, result.error.cause])).not.toContain('hunter2')
})

test('a server that refuses a field gets its own form, and later requests have it at once', async () => {
  const { agent, requests } = await serve((body, response) => {
    if (body.stream_options) return refuse(response, 'Extra inputs are not permitted: stream_options', 422)
    return body.max_tokens
      ? refuse(response, "Unsupported parameter. Use 'max_completion_tokens' instead.")
      : says('Hi')
  })
  const limited = agent.with({ modelOptions: { maxOutputTokens: 9 } })
  for (const prompt of ['One', 'Two']) expect((await limited.run(prompt).result).text).toBe('Hi')
  expect(requests.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, undefined, 9, 9])
})

test('a form that did not help is not kept', async () => {
  const { agent, requests } = await serve((_body, response, index) =>
    index < 2 ? refuse(response, 'Wrong key, in a request with stream_options', index === 0 ? 400 : 401) : says('Hi'),
  )
  expect((await agent.run('One').result).error.code).toBe('model-auth')
  await agent.run('Two').result
  expect(requests.map(({ body }) => 'stream_options' in body)).toEqual([true, false, true])
})

test('requests share a connection, and one that the server has dropped costs no retry', async () => {
  const { agent, requests } = await serve((_body, response, index) => (index === 2 ? response.destroy() : says('Hi')))
  for (const prompt of ['One', 'Two', 'Three']) {
    expect((await agent.run(prompt).result).text).toBe('Hi')
    await new Promise(setImmediate)
  }
  expect(requests.map(({ socket }) => socket === requests[0].socket)).toEqual([true, true, true, false])
})

test('a redirect is followed, and another origin gets no key', async () => {
  const far = await serve(() => says('Hi'))
  const { agent, requests } = await serve(
    (_body, response, index) =>
      void response.writeHead(307, { location: index === 0 ? '/v2' : `${far.baseURL}/chat/completions` }).end(),
    { apiKey: 'key', headers: { 'api-key': 'key' } },
  )
  expect((await agent.run('Go').result).text).toBe('Hi')
  expect([...requests, ...far.requests].map(({ headers }) => JSON.stringify(headers).includes('key'))).toEqual([
    true,
    true,
    false,
  ])
})

test.each([301, 307])('a redirect with %i that leads nowhere is named', async (status) => {
  const { agent } = await serve((_body, response) => void response.writeHead(status, { location: '/v2?key=1' }).end())
  expect((await agent.run('Go').result).error.message).toContain(`HTTP ${status}: it has moved to /v2)`)
})

test('silence is limited by stallTimeoutMs alone, before the headers and after them', async () => {
  const { agent, requests } = await serve((_body, response, index) => void (index === 1 && response.flushHeaders()))
  for (const index of [0, 1]) {
    const run = agent.with({ stallTimeoutMs: 3_600_000 }).run('Go')
    await expect.poll(() => requests.length).toBe(index + 1)
    // This is what Node's own idle timer does when it runs out.
    for (const socket of Object.values(process.getBuiltinModule('node:http').globalAgent.sockets).flat())
      socket.emit('timeout')
    await new Promise(setImmediate)
    run.stop()
    expect((await run.result).status).toBe('stopped')
  }
})

describe('through a proxy', () => {
  /** It leads every name to the one local server, so nothing is looked up. */
  async function startProxy(port) {
    const seen = []
    const proxy = createServer((request, response) => {
      seen.push([request.url, request.headers['proxy-authorization']])
      const options = { port, host: '127.0.0.1', method: 'POST', path: new URL(request.url).pathname }
      request.pipe(forward(options, (answer) => answer.pipe(response)))
    }).on('connect', (request, socket) => {
      seen.push([request.url])
      const far = connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'))
      socket
        .on('error', () => {})
        .pipe(far.on('error', () => {}))
        .pipe(socket)
    })
    const host = `127.0.0.1:${await listening(proxy)}`
    for (const name of ['no_proxy', 'NO_PROXY', 'all_proxy', 'ALL_PROXY']) vi.stubEnv(name, undefined)
    for (const name of ['http_proxy', 'https_proxy']) vi.stubEnv(name, `http://me:secret@${host}`)
    return { seen, host, proxy }
  }

  async function startSecureServer() {
    const [key, cert] = ['key', 'cert'].map((name) => join(scratchDir(), name))
    const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1']
    const kind = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes']
    execFileSync('openssl', ['req', '-x509', ...kind, ...subject, '-keyout', key, '-out', cert], { stdio: 'ignore' })
    const ca = readFileSync(cert)
    const server = createSecureServer({ key: readFileSync(key), cert: ca }, (_, response) => response.end(says('Hi')))
    return { ca, port: await listening(server) }
  }

  test('a request goes to the one that the environment names, unless the server is on this machine', async () => {
    const { baseURL, server } = await serve(() => says('Hi'))
    const { seen } = await startProxy(server.address().port)
    for (const url of ['http://model.invalid/v1', baseURL]) expect((await ask({ baseURL: url })).text).toBe('Hi')
    expect(seen).toEqual([['http://model.invalid/v1/chat/completions', `Basic ${btoa('me:secret')}`]])
  })

  test('a proxy that is down is named, without its password', async () => {
    const { host, proxy } = await startProxy(0)
    proxy.close()
    const { error } = await ask({ baseURL: 'http://model.invalid/v1' })
    expect([error.code, error.message.includes('secret')]).toEqual(['model-unreachable', false])
    expect(error.message).toContain(`through the proxy ${host}`)
  })

  test.runIf(HAS_OPENSSL)('HTTPS is tunnelled, its certificate is checked, and an agent can trust one', async () => {
    const { ca, port } = await startSecureServer()
    const { seen } = await startProxy(port)
    expect((await ask({ baseURL: 'https://model.invalid/v1' })).error.message).toMatch(/self.signed certificate/)
    expect((await ask({ baseURL: `https://127.0.0.1:${port}`, agent: new SecureAgent({ ca }) })).text).toBe('Hi')
    expect(seen).toEqual([['model.invalid:443']])
  })
})
