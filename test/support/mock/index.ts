import { onTestFinished } from 'vitest'
import { type Mock, type Provider, type Replies, serveMock } from './server.ts'

export { USAGE } from './dialect.ts'
export type { Reply, ReplyOptions } from './reply.ts'
export * from './server.ts'

/**
 * Starts a provider on loopback, until the test ends. It speaks the provider's wire format, and answers 400 to a
 * history that the provider would refuse.
 *
 * @example
 * const mock = await startMock('anthropic', [{ calls: [{ name: 'read', args: { path: 'a' } }] }, { text: 'Hm', hold: true }])
 * const run = new Agent({ model: mock.model, tools }).run('Read a')
 * const request = await mock.request(1)
 * await request.held
 * run.stop()
 * expect(await request.closed).toMatchObject({ byClient: true })
 */
export async function startMock(provider: Provider, replies: Replies): Promise<Mock> {
  const mock = await serveMock(provider, replies)
  onTestFinished(mock.close)
  return mock
}
