import { execFileSync } from 'node:child_process'
import { mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it, onTestFinished } from 'vitest'
import { createClient } from '../../src/exports/client.ts'
import { Agent } from '../../src/exports/core.ts'
import { createApp } from '../../src/exports/server.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { connectWorkspace } from '../../src/exports/workspace.ts'
import { listen } from '../../src/server/index.ts'
import { shellCalls } from '../support/cli.ts'
import { canHideFarSide, farSide } from '../support/far-side.ts'
import { scratchDir } from '../support/scratch.ts'
import { startRuntime } from '../support/sessions.ts'
import { reader } from './support.ts'

const GIT = ['-c', 'user.name=a', '-c', 'user.email=a@example.com']

/** Each token is a user, whose root is the far folder of that name. */
async function serve(far, { command = 'true', each = false, dataDir } = {}) {
  const connect = () => connectWorkspace({ command: far.command })
  const workspace = each ? connect : await connect()
  if (!each) onTestFinished(() => workspace.close())
  const model = scriptedModel([shellCalls(command), 'done'])
  const agent = new Agent({ model, tools: workspaceTools(), permissions: { mode: 'auto' } })
  const runtime = await startRuntime(agent, { workspace, dataDir })
  const authorize = ({ headers }) => {
    const user = headers.get('authorization').slice('Bearer '.length)
    return { metadata: { team: 'one' }, root: join(far.root, user) }
  }
  const listener = await listen(createApp({ runtime, authorize }), '127.0.0.1', 0)
  onTestFinished(() => listener.drain(() => runtime.close()))
  return { runtime, as: (token) => createClient({ baseUrl: `http://127.0.0.1:${listener.port}`, token }) }
}

async function turn(client, id) {
  const { messageId } = await client.prompt(id, { text: 'go' })
  await reader(client, id).until('session.messages')
  await expect.poll(async () => (await client.getSession(id)).status.type).toBe('idle')
  return messageId
}

describe.skipIf(!canHideFarSide)('a server whose sessions are in a workspace', () => {
  it.each([false, true])('keeps a tenant in their far root (a workspace for each session: %s)', async (each) => {
    const far = farSide({ 'ann/app/a': '', 'bob/secret': '' })
    symlinkSync('../bob', join(far.real, 'ann/out'))
    // On this side, the honest folder leads out and the link does not.
    mkdirSync(join(far.root, 'ann/out'), { recursive: true })
    symlinkSync('/', join(far.root, 'ann/app'))
    const { as, runtime } = await serve(far, { each })
    for (const worktree of ['out', '../bob'])
      await expect(as('ann').createSession({ worktree })).rejects.toMatchObject({ status: 403, code: 'outside-root' })
    expect((await runtime.listSessions()).sessions).toEqual([])
    const session = await as('ann').createSession({ worktree: 'app' })
    expect(session).toMatchObject({ worktree: join(far.root, 'ann/app'), workspace: { host: 'box' } })
    expect((await as('ann').listSessions()).sessions).toMatchObject([{ id: session.id }])
    await expect(as('bob').getSession(session.id)).rejects.toMatchObject({ status: 404 })
  })

  it('undoes nothing beyond the root, through a far .git file or a far link', async () => {
    const far = farSide({ 'bob/a': 'old\n' })
    const git = (...args) => execFileSync('git', [...GIT, '-C', join(far.real, 'bob'), ...args], { encoding: 'utf8' })
    git('init', '-q')
    git('add', 'a')
    git('commit', '-qm', 'first')
    mkdirSync(join(far.real, 'ann'))
    symlinkSync('../bob', join(far.real, 'ann/out'))
    execFileSync('sh', ['-c', 'echo "gitdir: ../bob/.git" > .git'], { cwd: join(far.real, 'ann') })
    const ann = (await serve(far, { command: 'echo new > made; git branch extra' })).as('ann')
    const { id } = await ann.createSession()
    const { report } = await ann.revert(id, { messageId: await turn(ann, id) })
    expect(report.notes[0]).toContain('changes nothing outside its root')
    expect([far.read('ann/made'), git('branch')]).toEqual([undefined, expect.stringContaining('extra')])
    const [item] = await ann.trash(id)
    await expect(ann.restoreFromTrash(id, item.id, { to: 'out/made' })).rejects.toMatchObject({ code: 'outside-root' })
  })

  it('shows no session of this machine, lists while the far side is down, and answers 503 for its files', async () => {
    const far = farSide({ 'ann/a': '' })
    const dataDir = scratchDir()
    mkdirSync(join(far.root, 'ann'))
    const near = await startRuntime(new Agent({ model: scriptedModel([]) }), { dataDir })
    await near.createSession({ worktree: join(far.root, 'ann'), metadata: { team: 'one' } })
    const ann = (await serve(far, { dataDir })).as('ann')
    expect(await ann.config()).toMatchObject({ root: join(far.root, 'ann'), workspace: { host: 'box' } })
    const { id } = await ann.createSession()
    const down = far.switchOff()
    expect((await ann.listSessions()).sessions).toMatchObject([{ id }])
    for (const ask of [() => ann.createSession(), () => ann.trash(id)])
      await expect(ask()).rejects.toMatchObject({ status: 503, code: 'workspace-unreachable' })
    rmSync(down)
    expect(await ann.trash(id)).toEqual([])
  })
})
