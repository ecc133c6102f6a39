// One case of memory.ts. It is JavaScript because a TypeScript loader is a thread of its own, which would count as Belay's.
// `turn` runs a command and two more turns. `undo` opens the same session anew, and takes the command back.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Agent } from 'belay-agent'
import { createRuntime } from 'belay-agent/session'
import { LocalFileSystemRuntime, SnapshotService } from 'belay-agent/snapshot'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'

const [phase, dir, recording, files, command] = process.argv.slice(2)
const worktree = join(dir, 'worktree')
mkdirSync(worktree, { recursive: true })

let calls = []
const model = scriptedModel(() => (calls.length > 0 ? { calls: calls.splice(0) } : 'Done.'))
const agent = new Agent({ model, tools: workspaceTools() })
const dataDir = join(dir, 'data')
const fileSystem = new LocalFileSystemRuntime({ root: dataDir })
const runtime = await createRuntime({ agent, dataDir, fileSystem, recording })

/** The most that a process has had resident, with all of its threads, as the kernel has counted it. */
const peakOf = (pid) => 1024 * Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1])

function recorderPeak() {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').filter(Boolean)
  const recorder = children.find((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('recorder'))
  if (!recorder && recording === 'log') throw new Error('The recorder was not found.')
  return recorder ? peakOf(recorder) : 0
}

async function turn(session, command) {
  calls = command ? [{ name: 'shell', args: { command, timeoutMs: 600_000 } }] : []
  const started = performance.now()
  const { status, uncovered } = await (await session.prompt('Go')).result
  if (status !== 'completed' || uncovered) throw new Error(`The turn failed: ${JSON.stringify({ status, uncovered })}`)
  return performance.now() - started
}

async function runTurns() {
  const session = await runtime.createSession({ id: 'bench', worktree })
  const ms = await turn(session, command)
  await turn(session, 'echo more > more.txt')
  // This waits for the passes over the tree that the turns have left running.
  await new SnapshotService(fileSystem).tracker(fileSystem.snapshotState({ worktree }), session.id).lastTree()
  const laterMs = await turn(session)
  const peaks = { belay: peakOf('self'), recorder: recorderPeak() }
  const [{ messageId, files: logged }] = await session.log()
  if (logged.length !== Number(files)) throw new Error(`${logged.length} files were recorded, not ${files}.`)
  writeFileSync(join(dir, 'prompt'), messageId)
  return { ...peaks, ms, laterMs, messageBytes: JSON.stringify(await session.messages()).length }
}

async function undo() {
  const session = await runtime.openSession('bench')
  const messageId = readFileSync(join(dir, 'prompt'), 'utf8')
  const started = performance.now()
  await session.revert({ messageId })
  const ms = performance.now() - started
  const left = readdirSync(worktree)
  if (left.length > 0) throw new Error(`The undo left ${left.slice(0, 5).join(', ')}.`)
  return { belay: peakOf('self'), ms }
}

console.log(JSON.stringify(await (phase === 'turn' ? runTurns() : undo())))
await runtime.close()
await fileSystem.close()
