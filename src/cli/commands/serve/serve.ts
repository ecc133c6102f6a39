import { randomBytes } from 'node:crypto'
import { isIP } from 'node:net'
import type { Hono } from 'hono'
import { BelayError, messageOf } from '../../../messages/index.ts'
import { createApp, type Listener, listen } from '../../../server/index.ts'
import { createDemoProject, scratchFolder } from '../../demo/project.ts'
import { firstSignal, UsageError } from '../../exit.ts'
import { folderOf } from '../../setup/folders.ts'
import { clean } from '../../terminal/clean.ts'
import { DEFAULT_PORT, type ServeFlags } from './flags.ts'
import { runtimeOf } from './runtime.ts'

/** `belay serve`: the HTTP API and the web chat, until a signal. */
export async function serve(flags: ServeFlags): Promise<number> {
  if (flags.continue || flags.session !== undefined) {
    throw new UsageError('belay serve offers every session under --cwd. Leave out --session and --continue.')
  }
  const token = flags.token?.trim() || randomBytes(24).toString('base64url')
  // Before the user's own agent is loaded, so that no process of any tool inherits it.
  delete process.env.BELAY_TOKEN

  const scratch = flags.model === 'demo' && flags.cwd === undefined
  const root = scratch ? scratchFolder('belay-demo-') : folderOf(flags)
  const dataDir = flags.dataDir ?? (scratch ? scratchFolder('belay-data-') : undefined)
  const { runtime, config, allowCommands, summary } = await runtimeOf({ ...flags, dataDir }, root)
  try {
    const app = createApp({
      runtime,
      token,
      root,
      config,
      allowCommands,
      // Each session of the demo finds the test failing, whatever the others did.
      defaultWorktree: scratch ? createDemoProject : undefined,
      allowedHosts: [...(isIP(flags.host) ? [] : [flags.host]), ...(flags.allowedHost ?? [])],
      allowedOrigins: flags.allowedOrigin,
    })
    const signalled = firstSignal()
    const listener = await bind(app, flags)
    console.error(clean(`Belay · ${summary} · ${root}`))
    if (!/^(127\.|::1$|localhost$)/.test(flags.host)) {
      console.error('Other machines can reach this server, and its traffic is not encrypted. Put TLS in front of it.')
    }
    console.log(`http://${addressOf(flags.host)}:${listener.port}/#token=${encodeURIComponent(token)}`)

    const code = await signalled
    await listener.drain(() => runtime.close())
    return code
  } finally {
    await runtime.close()
  }
}

async function bind(app: Hono, { host, port }: ServeFlags): Promise<Listener> {
  try {
    return await listen(app, host, port ?? DEFAULT_PORT).catch((error: NodeJS.ErrnoException) =>
      port === undefined && error.code === 'EADDRINUSE' ? listen(app, host, 0) : Promise.reject(error),
    )
  } catch (error) {
    throw new BelayError('listen-failed', `Cannot serve (${messageOf(error)}). Choose another --port or --host.`)
  }
}

function addressOf(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1'
  return isIP(host) === 6 ? `[${host}]` : host
}
