// A small app builder. Each session has a workspace of its own, with a dev server in it.
// Stop ends the agent's work and leaves the server running. Undo takes the served page back.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Agent } from 'belay-agent'
import { createRuntime, type Session } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
import { connectWorkspace, type Workspace } from 'belay-agent/workspace'

const BELAY = fileURLToPath(new URL('dist/cli/bin.js', import.meta.resolve('belay-agent/package.json')))
const DEV_SERVER = `
import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
const server = createServer((_, response) => response.end(readFileSync('index.html')))
server.listen(0, '127.0.0.1', () => console.log('http://127.0.0.1:' + server.address().port))
`

const scratch = mkdtempSync(join(tmpdir(), 'belay-'))

/** Makes a user's project, and connects to it. */
function createWorkspace(user: string): Promise<Workspace> {
  const root = join(scratch, user, 'app')
  mkdirSync(root, { recursive: true })
  writeFileSync(join(root, 'index.html'), '<h1>New app</h1>')
  writeFileSync(join(root, 'dev.mjs'), DEV_SERVER)
  // A child process isolates nothing. For strangers, start a container or a machine here, and change only the command:
  //   ['docker', 'exec', '-i', container, 'belay', 'workspace', '--root', '/app']
  //   ['ssh', host, 'belay', 'workspace', '--root', '/app']
  const command = [process.execPath, BELAY, 'workspace', '--root', root, '--data-dir', join(scratch, user, 'data')]
  return connectWorkspace({ command })
}

const model = scriptedModel([
  { calls: [{ name: 'edit', args: { path: 'index.html', oldText: 'New app', newText: 'Climbing shop' } }] },
  'Your shop is up.',
  { calls: [{ name: 'write', args: { path: 'index.html', content: '<h1>Knot guide</h1>' } }] },
  'Your guide is up.',
  { calls: [{ name: 'shell', args: { command: 'printf "<h1>Half a rede" > index.html; echo building; sleep 60' } }] },
])

const workspaces = new Map<string, Workspace>()
const runtime = await createRuntime({
  agent: new Agent({ model, tools: workspaceTools() }),
  dataDir: join(scratch, 'conversations'),
  workspace: ({ id }) => workspaces.get(id),
})

/** A user's session, and a function that fetches their page from its dev server. */
async function openApp(user: string): Promise<{ session: Session; page(): Promise<string> }> {
  const workspace = await createWorkspace(user)
  workspaces.set(user, workspace)
  const session = await runtime.createSession({ id: user, worktree: workspace.root })
  const { id } = await session.startCommand('node dev.mjs')
  let output = ''
  for await (const text of session.commandOutput(id)) {
    output += text
    const url = /http:\S+(?=\n)/.exec(output)?.[0]
    if (url) return { session, page: async () => (await fetch(url)).text() }
  }
  throw new Error(`The dev server ended: ${output}`)
}

const [shop, guide] = await Promise.all([openApp('shop'), openApp('guide')])
await (await shop.session.prompt('Make a climbing shop')).result
await (await guide.session.prompt('Make a guide to knots')).result
console.log(`built: ${await shop.page()} and ${await guide.page()}`)

const run = await shop.session.prompt('Redesign it')
for await (const event of run) if (event.type === 'tool-update') run.stop('force')
console.log(`after Stop, the server still serves: ${await shop.page()}`)

await shop.session.revert({ messageId: run.messageId })
console.log(`after Undo: ${await shop.page()} and ${await guide.page()}`)

await runtime.close()
rmSync(scratch, { recursive: true })
