import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { Scope } from '../../src/scope/index.ts'
import { get, HAS_SANDBOX, listen, sandboxed, toolsOf } from './support.ts'

/** A command that asks the sandbox's proxy for a loopback address, and prints the status. */
const viaProxy = (method, path) => `node -e '
  const done = (r) => { console.log(r.statusCode); process.exit() }
  http.request(process.env.HTTPS_PROXY, { method: "${method}", path: "${path}" }, done).on("connect", done).end()'`

/** Runs a server in the sandbox until the function that it resolves with is called. */
async function startServer(run, port, host = '127.0.0.1') {
  const scope = new Scope()
  let output = ''
  const script = `http.createServer((_, r) => r.end("inside")).listen(${port}, "${host}", () => console.log("up"))`
  const running = run(`node -e '${script}'`, { scope, update: (text) => (output += text) }).catch(() => {})
  const stop = () => {
    scope.stop('force', { source: 'user' })
    return running
  }
  onTestFinished(stop)
  await expect.poll(() => output).toContain('up')
  return { stop, output: () => output }
}

async function freePort() {
  const { port, close } = await listen()
  await close()
  return port
}

describe.runIf(HAS_SANDBOX)('the network of a sandbox', () => {
  test('reaches nothing by default, and says so', async () => {
    const server = await listen()
    expect(await sandboxed().run(get(server.url))).toMatch(/ECONNREFUSED.*It has no network/s)
    expect(server.seen).toEqual([])
  })

  test('reaches only what is listed, for each of two policies at once', async () => {
    const servers = [await listen(), await listen()]
    const { worktree } = sandboxed()
    const runs = servers.map(({ port }) => toolsOf({ network: [`127.0.0.1:${port}`] }, worktree).run)
    const outputs = await Promise.all(runs.flatMap((run) => servers.map(({ url }) => run(get(url)))))
    const refused = expect.stringContaining('It reaches only 127.0.0.1:')
    expect(outputs).toEqual(['hello', refused, refused, 'hello'])
    expect(servers.map(({ seen }) => seen.length)).toEqual([1, 1])
  })

  test.each(['GET', 'CONNECT'])('has a proxy that lets a %s through only to a listed host', async (method) => {
    const [listed, other] = [await listen(), await listen()]
    const { run } = sandboxed({ network: [`127.0.0.1:${listed.port}`] })
    const ask = ({ url, port }) => run(viaProxy(method, method === 'GET' ? url : `127.0.0.1:${port}`))
    expect(await ask(listed)).toBe('200\n')
    expect(await ask(other)).toContain(`403\n[The sandbox refused a connection to 127.0.0.1:${other.port}.`)
    expect(other.seen).toEqual([])
  })

  test('is open with network: true, but never to a Unix socket', async () => {
    const { run, home } = sandboxed({ network: true })
    expect(await run(get((await listen()).url))).toBe('hello')
    let connections = 0
    const server = createServer((socket) => socket.end(String(++connections))).listen(join(home, 'socket'))
    onTestFinished(() => void server.close())
    await once(server, 'listening')
    expect(await run('socat - UNIX-CONNECT:$HOME/socket')).toContain('The sandbox allows no Unix sockets')
    expect(await run(`python3 -c 'import socket; socket.socketpair(type=socket.SOCK_DGRAM)'`)).toContain(
      'not permitted',
    )
    expect(connections).toBe(0)
  })

  test.each(['127.0.0.1:PORT', '127.0.0.1'])(
    'lets npm install from a registry listed as %s, and run tests',
    async (host) => {
      const { url, port } = await listen((request, response) => {
        const version = { name: 'two', version: '1.0.0', dist: { tarball: `${url}/two.tgz` } }
        const listing = JSON.stringify({
          name: 'two',
          'dist-tags': { latest: '1.0.0' },
          versions: { '1.0.0': version },
        })
        response.end(request.url === '/two.tgz' ? readFileSync(join(home, 'two.tgz')) : listing)
      })
      const files = {
        'package/package.json': '{"name":"two","version":"1.0.0"}',
        'package/index.js': 'module.exports = 2',
        '.npmrc': 'token=SECRET',
        'app/package.json': '{"scripts":{"test":"node --test a.test.js"}}',
        'app/a.test.js': 'require("node:assert").equal(require("two"), 2)',
      }
      const { run, home } = sandboxed(
        { network: [host.replace('PORT', port)] },
        { files, setUp: 'tar czf two.tgz package' },
      )
      const output = await run(`export npm_config_registry=${url} npm_config_update_notifier=false
      npm install two --no-audit --no-fund && npm test`)
      expect(output).toMatch(/added 1 package.*pass 1/s)
      expect(output).not.toContain('[')
    },
  )

  test("lets one command reach another's server, which this machine cannot", async () => {
    const [{ run }, port] = [sandboxed(), await freePort()]
    await startServer(run, port)
    expect(await run(get(`http://127.0.0.1:${port}`))).toBe('inside')
    await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow()
  })

  test.each(['127.0.0.1', '0.0.0.0', '::1'])(
    'opens a listed port to a server on %s, for as long as it runs',
    async (host) => {
      const port = await freePort()
      const { stop } = await startServer(sandboxed({ ports: [port] }).run, port, host)
      expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe('inside')
      await stop()
      const server = createServer().listen(port, '127.0.0.1')
      await once(server, 'listening')
      server.close()
    },
  )

  test('says when a listed port is taken, and opens it once it is free', async () => {
    const { port, url, close } = await listen()
    const { output } = await startServer(sandboxed({ ports: [port] }).run, port)
    await expect.poll(output).toContain(`Another program has port ${port}`)
    await close()
    await expect.poll(async () => (await fetch(url)).text()).toBe('inside')
  })
})
