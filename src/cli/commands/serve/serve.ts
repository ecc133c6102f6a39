import { randomBytes } from 'node:crypto'
import { isIP } from 'node:net'
import { isAbsolute } from 'node:path'
import type { Hono } from 'hono'
import { BelayError, messageOf } from '../../../messages/index.ts'
import { createApp, type Listener, listen } from '../../../server/index.ts'
import { demoPlaces } from '../../demo/places.ts'
import { createDemoProject } from '../../demo/project.ts'
import { firstSignal, UsageError } from '../../exit.ts'
import { isOfThisMachine, placeName, workFolderOf } from '../../setup/places.ts'
import { farWorkspace } from '../../setup/workspace.ts'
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

  const workspace = farWorkspace()
  const makesProjects = flags.model === 'demo' && flags.cwd === undefined && !workspace && !flags.workspaceOnWorkers
  const demo = makesProjects ? demoPlaces(flags) : undefined
  const { root, dataDir } = demo ?? { root: await rootOf(flags), dataDir: flags.dataDir }
  const { runtime, config, allowCommands, summary } = await runtimeOf({ ...flags, dataDir }, root)
  try {
    const app = createApp({
      runtime,
      token,
      root,
      config,
      allowCommands,
      // The data folder may also hold the sessions of a folder with the same path on another machine.
      lists: flags.workspaceOnWorkers ? (info) => info.workspace !== undefined : workspace && isOfThisMachine,
      // Each session of the demo finds the test failing, whatever the others did.
      defaultWorktree: demo && createDemoProject,
      allowedHosts: [...(isIP(flags.host) ? [] : [flags.host]), ...(flags.allowedHost ?? [])],
      allowedOrigins: flags.allowedOrigin,
    })
    const signalled = firstSignal()
    const listener = await bind(app, flags)
    console.error(clean(`Belay · ${summary} · ${placeName(root, workspace)}`))
    if (demo?.kept === false) console.error('The demo is removed on exit. To keep its chats, add --data-dir FOLDER.')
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

async function rootOf(flags: ServeFlags): Promise<string> {
  const { workspaceOnWorkers, temporal, workspace, cwd } = flags
  if (!workspaceOnWorkers) return workFolderOf(flags)
  if (temporal === undefined || workspace !== undefined)
    throw new UsageError('--workspace-on-workers needs --temporal, and takes the place of --workspace.')
  if (cwd && isAbsolute(cwd)) return cwd
  throw new UsageError('With --workspace-on-workers, give --cwd: the real, absolute path of a folder on the far side.')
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
