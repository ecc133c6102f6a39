import { createRuntime } from 'belay-agent/session'
import { agent } from './agent.js'
import { story } from './story.js'

async function main(worktree) {
  const runtime = await createRuntime({ agent })
  console.log(JSON.stringify(await story(await runtime.createSession({ worktree }), worktree)))
  await runtime.close()
}

main(process.env.PROJECT)
