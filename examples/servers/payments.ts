// A payments API on the loopback address. Like a real one, it does each thing once for each idempotency key.
import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { json } from 'node:stream/consumers'

export async function startPayments(): Promise<{ url: string; paidBack(): number; close(): void }> {
  const refunds = new Map<string, number>()
  const reversed = new Set<string>()
  const server = createServer(async (request, response) => {
    const body = (await json(request)) as { cents: number; refundKey: string }
    const key = String(request.headers['idempotency-key'])
    if (request.url === '/refunds' && !refunds.has(key)) refunds.set(key, body.cents)
    // A reversal may come for a refund that never arrived, or that is still on its way.
    if (request.url === '/reversals') reversed.add(body.refundKey)
    response.end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    paidBack: () => [...refunds].reduce((sum, [key, cents]) => sum + (reversed.has(key) ? 0 : cents), 0),
    close: () => void server.close().closeAllConnections(),
  }
}
