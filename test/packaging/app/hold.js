// Starts a command that never ends, and prints its id.
import { createRuntime } from 'belay-agent/session'
import { agent } from './agent.js'
import { HOLD, heldProcess } from './story.js'

const session = await (await createRuntime({ agent })).createSession({ worktree: process.env.PROJECT })
console.log(String(await heldProcess(await session.prompt(JSON.stringify(HOLD)))))
