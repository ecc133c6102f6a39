// A near end of its own, for a test to kill. It runs one command in the session, and waits.
import { Agent } from 'belay-agent'
import { createRuntime } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
import { connectWorkspace } from 'belay-agent/workspace'

const { command, dataDir, recording, script, sessionId } = JSON.parse(process.argv[2])
const model = scriptedModel([{ calls: [{ name: 'shell', args: { command: script } }] }])
const workspace = await connectWorkspace({ command })
const runtime = await createRuntime({
  agent: new Agent({ model, tools: workspaceTools() }),
  dataDir,
  recording,
  workspace,
})
await (await runtime.openSession(sessionId)).prompt('Go')
