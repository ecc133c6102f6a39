import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { startBelay } from '../../../scripts/services.mjs'
import { createClient } from '../../../src/client/index.ts'
import { outcomes } from '../../cluster/support.ts'
import { environment, shellCalls } from '../../support/cli.ts'
import { hasPostgres, startPostgres } from '../../support/postgres.ts'
import { hasTemporal, startTemporal } from '../../support/temporal.ts'
import { configured } from './support.ts'

test.skipIf(!hasPostgres || !hasTemporal)(
  "a worker takes the person's model, the trusted project's mode, and the rules of each session's folder",
  async () => {
    const { trust, options, has } = await configured({
      project: { permissions: { mode: 'auto' } },
      files: { 'app/pkg/.belay/config.json': '{ "permissions": { "deny": ["shell(touch no)"] } }' },
      replies: [shellCalls('touch no'), shellCalls('touch yes'), 'Done'],
    })
    const [postgres, temporal] = await Promise.all([startPostgres(), startTemporal(), trust()])
    onTestFinished(async () => void (await Promise.all([postgres.close(), temporal.close()])))
    const env = environment({ ...options.env, BELAY_DATABASE_URL: postgres.url, BELAY_TOKEN: 'token' })
    async function start(...args) {
      const node = await startBelay([...args, '--temporal', temporal.address, '--cwd', options.cwd], env)
      onTestFinished(async () => void (await (node.child.kill('SIGKILL') && node.ended)))
      return node
    }
    const [server] = await Promise.all([start('serve', '--port', '0'), start('worker')])

    const client = createClient({ baseUrl: server.line, token: 'token' })
    const { id } = await client.createSession({ worktree: join(options.cwd, 'pkg') })
    await client.prompt(id, { text: 'go' })
    expect(await outcomes(client, id)).toEqual(['completed'])
    expect([has('app/pkg/no'), has('app/pkg/yes')]).toEqual([false, true])
  },
)
