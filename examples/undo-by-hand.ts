// Undo without createRuntime: a SessionRevertService as the agent's sessionRevert port.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Agent } from 'belay-agent'
import { MemoryStore, SessionRevertService } from 'belay-agent/session'
import { LocalFileSystemRuntime } from 'belay-agent/snapshot'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'

const worktree = mkdtempSync(join(tmpdir(), 'belay-'))
const root = mkdtempSync(join(tmpdir(), 'belay-'))
const show = (label: string): void => console.log(`${label}: [${readdirSync(worktree)}]`)

const sessionId = 'greeting'
const store = new MemoryStore()
const fileSystem = new LocalFileSystemRuntime({ root })
const sessionRevert = new SessionRevertService({ sessionId, fileSystem, worktree })
const model = scriptedModel([{ calls: [{ name: 'write', args: { path: 'hello.txt', content: 'Hello' } }] }, 'Done.'])
const agent = new Agent({ model, tools: workspaceTools(), ports: { store, sessionRevert } })

const run = agent.run('Write a greeting', { sessionId })
await run.result
show('after the turn')
await sessionRevert.revertRuntime.revert({ sessionId, messageId: run.messageId }, store)
show('after revert')
await sessionRevert.revertRuntime.unrevert({ sessionId }, store)
show('after unrevert')

await fileSystem.close()
for (const folder of [worktree, root]) rmSync(folder, { recursive: true })
