import { once } from 'node:events'
import { createServer, request } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

/**
 * A proxy between the browser and a test's server, which can be told to mistreat requests. A pattern is matched against
 * the method and the address, as in `POST /api/sessions`.
 */
export async function startNetwork(server) {
  const faults = new Set()
  const seen = []
  let target = server.url

  const proxy = createServer(async (incoming, outgoing) => {
    const { method, url, headers } = incoming
    const body = await buffer(incoming).catch(() => undefined)
    if (!body) return
    const line = `${method} ${url}`
    seen.push({ line, body: body.length > 0 ? JSON.parse(body) : undefined })
    const fault = [...faults].find(({ pattern }) => pattern.test(line))
    const forward = async () =>
      (await once(request(new URL(url, target), { method, headers }).end(body), 'response'))[0]
    const reply = (answer) => {
      if (outgoing.destroyed) return answer.destroy()
      // A browser repeats by itself a request that fails on a connection that it has used before.
      outgoing.writeHead(answer.statusCode, { ...answer.headers, connection: 'close' }).flushHeaders()
      answer.on('error', () => outgoing.destroy()).pipe(outgoing)
      outgoing.on('close', () => answer.destroy())
    }
    const pass = () => forward().then(reply, () => outgoing.destroy())
    if (!fault) return pass()
    await fault.treat({ pass, forward, cut: () => outgoing.destroy() })
    fault.onHit()
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => proxy.close().closeAllConnections())

  /** `hit` resolves once a request has been mistreated. The fault lasts until `end()`. */
  function addFault(pattern, treat) {
    const fault = { pattern, treat }
    const hit = new Promise((resolve) => (fault.onHit = resolve))
    faults.add(fault)
    return { hit, end: () => faults.delete(fault) }
  }

  return {
    link: server.link.replace(server.url, `http://127.0.0.1:${proxy.address().port}/`),
    /** The bodies of the requests so far that match. */
    bodies: (pattern) => seen.filter(({ line }) => pattern.test(line)).map(({ body }) => body),
    loseRequests: (pattern) => addFault(pattern, ({ cut }) => cut()),
    /** Cuts every connection, and loses every request until `end()`. */
    goDown() {
      const fault = addFault(/./, ({ cut }) => cut())
      proxy.closeAllConnections()
      return fault
    },
    /** Lets a restarted server have the old address. Its own port may have been given to another process meanwhile. */
    leadTo: ({ url }) => (target = url),
    loseAnswers: (pattern) =>
      addFault(pattern, async ({ forward, cut }) => {
        await buffer(await forward())
        cut()
      }),
    /** `release()` ends the fault and delivers what it held, even where the browser has stopped waiting. */
    hold(pattern) {
      const held = []
      const fault = addFault(pattern, ({ pass }) => void held.push(pass))
      async function release() {
        fault.end()
        for (const pass of held.splice(0)) await pass()
      }
      return { ...fault, release }
    },
  }
}
