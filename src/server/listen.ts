import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { getRequestListener } from '@hono/node-server'
import type { Hono } from 'hono'

/** How long the last answers get to reach their clients. */
const LINGER_MS = 2_000

export interface Listener {
  port: number
  /** Takes no new connection, waits for `finish`, then lets what is being sent arrive. */
  drain(finish: () => Promise<void>): Promise<void>
}

export async function listen(app: Hono, host: string, port: number): Promise<Listener> {
  // Providers and tools in this process must keep the real `Request` and `Response`.
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }))
  // With Node's default of 5 s, a busy server closes connections on which a request, perhaps a stop, has just arrived.
  server.keepAliveTimeout = 75_000
  // Clients that all come back at once would overflow the default backlog, and each wait a second.
  await once(server.listen({ host, port, backlog: 4_096 }), 'listening')
  return {
    port: (server.address() as AddressInfo).port,
    async drain(finish) {
      const closed = new Promise((resolve) => server.close(resolve))
      await finish()
      const sweep = setInterval(() => server.closeIdleConnections(), 20)
      const cut = setTimeout(() => server.closeAllConnections(), LINGER_MS)
      await closed
      clearInterval(sweep)
      clearTimeout(cut)
    },
  }
}
