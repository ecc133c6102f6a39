import { execFileSync } from 'node:child_process'
import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { createClient } from '../../src/exports/client.ts'
import { Agent } from '../../src/exports/core.ts'
import { createApp } from '../../src/exports/server.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { NO_CHANGES, newId, patchesIn, reversed } from '../../src/messages/index.ts'
import { MemoryStore } from '../../src/store/index.ts'
import { startRuntime } from '../support/sessions.ts'
import { TOKEN } from './support.ts'

export const GIT = 'git -c user.name=Test -c user.email=test@example.com'

export const sh = (cwd, command) => execFileSync('sh', ['-c', command], { cwd, encoding: 'utf8' }).trim()

export const commitAll = (cwd) => sh(cwd, `git init -q -b main && git add -A && ${GIT} commit -qm first`)

/** A session behind the app. `turn` runs the next of `commands` as one shell call, and returns its prompt's id. */
export async function serveSession(root, commands, worktree = '.') {
  const replies = commands.flatMap((command) => [{ calls: [{ name: 'shell', args: { command } }] }, 'Done'])
  const agent = new Agent({ model: scriptedModel(replies), tools: workspaceTools(), permissions: { mode: 'auto' } })
  const store = new MemoryStore()
  const runtime = await startRuntime(agent, { store })
  const app = createApp({ runtime, token: TOKEN, root })
  const client = createClient({ baseUrl: '/', token: TOKEN, fetch: app.request })
  const { id } = await client.createSession({ worktree })
  const session = await runtime.openSession(id)
  async function turn() {
    const run = await session.prompt('Go')
    await run.result
    return run.messageId
  }
  return { app, client, id, session, store, runtime, turn }
}

/** Leaves the session as a crash in mid-undo does, with its worktree gone so that the undo cannot be finished. */
export async function strandUndo(store, id, worktree) {
  const changes = patchesIn(await store.messages(id)).flatMap(({ changes }) => changes.map(reversed))
  const journal = { id: newId('undo'), why: 'undo', changes, overwritten: [], summary: NO_CHANGES }
  renameSync(worktree, join(worktree, '../moved'))
  await store.update(id, (record) => ({ record: { ...record, journal } }))
}
