// Stop a shell command half-way, edit a file by hand, and undo: the agent's changes go, and the hand edit stays.
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Agent } from 'belay-agent'
import { createRuntime } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'

const worktree = mkdtempSync(join(tmpdir(), 'belay-'))
const dataDir = mkdtempSync(join(tmpdir(), 'belay-'))
const notes = join(worktree, 'notes.txt')
writeFileSync(notes, 'rope\nharness\nchalk\n')

const command = 'echo helmet >> notes.txt; touch draft.txt; echo half-way; sleep 60'
const model = scriptedModel([{ calls: [{ name: 'shell', args: { command } }] }])
const runtime = await createRuntime({ agent: new Agent({ model, tools: workspaceTools() }), dataDir })
const session = await runtime.createSession({ worktree })

const run = await session.prompt('Complete the list')
for await (const event of run) if (event.type === 'tool-update') run.stop('force')
for (const { status, file } of await session.diff(run.messageId)) console.log(`${status} ${file}`)

writeFileSync(notes, readFileSync(notes, 'utf8').replace('rope', 'ROPE'))
await session.revert({ messageId: run.messageId })
console.log(`${readdirSync(worktree)}: ${readFileSync(notes, 'utf8').trim().split('\n')}`)

await runtime.close()
for (const folder of [worktree, dataDir]) rmSync(folder, { recursive: true })
