import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, vi } from 'vitest'
import { startBelay } from '../../scripts/services.mjs'
import { createClient } from '../../src/exports/client.ts'
import { modelFlags } from '../support/cli.ts'
import { serveMock } from '../support/mock/index.ts'

/** Real `belay` processes on one database, and a model that follows each prompt's own script. */
export async function startNodes(databaseUrl, root) {
  const scripts = new Map()
  const mock = await serveMock('openai-compatible', (request) => {
    const messages = request.body.messages
    const at = messages.findLastIndex(({ role }) => role === 'user')
    const script = scripts.get(messages[at].content)
    script?.requests.push(request)
    return script?.replies[messages.slice(at).filter(({ role }) => role === 'assistant').length] ?? 'done'
  })
  const env = { PATH: process.env.PATH, BELAY_DATABASE_URL: databaseUrl, BELAY_DATA_DIR: join(root, 'data') }
  const nodes = []
  async function start(...args) {
    const node = await startBelay([...args, '--cwd', root], { ...env, BELAY_TOKEN: 'token' })
    nodes.push(node)
    return node
  }
  return {
    env,
    start,
    model: modelFlags(mock),
    async serve(...args) {
      const node = await start('serve', '--port', '0', ...args)
      return { ...createClient({ baseUrl: node.line, token: 'token' }), node }
    },
    /** A prompt that the model answers with `replies`, a step each, and then with "done". */
    script(...replies) {
      const script = { text: `secret prompt ${scripts.size}`, replies, requests: [] }
      scripts.set(script.text, script)
      return script
    },
    async close() {
      for (const { child } of nodes) child.kill('SIGKILL')
      await Promise.all([...nodes.map(({ ended }) => ended), mock.close()])
    },
  }
}

/** The session's first event of this type, from its latest turn on. */
export async function eventOf(client, id, type) {
  for await (const event of client.events(id)) if (event.type === type) return event
}

export const eventually = (check) => vi.waitFor(check, { timeout: 45_000, interval: 50 })

/** Waits for the session to be idle, and gives how each turn ended. */
export async function outcomes(client, id) {
  await eventually(async () => expect((await client.getSession(id)).status).toEqual({ type: 'idle' }))
  return (await client.messages(id)).flatMap(({ outcome }) => outcome?.status ?? [])
}

export const read = (folder, name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8') : '')
