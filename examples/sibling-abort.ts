// When one call of a reply fails, the others stop at once, and the model is told what became of each.
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, defineTool } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { z } from 'zod'

const job = defineTool({
  name: 'job',
  description: 'Runs a build job',
  parameters: z.object({ ms: z.number(), fails: z.boolean().optional() }),
  async execute({ ms, fails }, { signal }) {
    await sleep(ms, undefined, { signal })
    return { content: fails ? 'Type error in app.ts' : 'ok', isError: fails }
  },
})

const calls = [
  { callId: 'lint', name: 'job', args: { ms: 10 } },
  { callId: 'compile', name: 'job', args: { ms: 100, fails: true } },
  { callId: 'test', name: 'job', args: { ms: 20_000 } },
]
const model = scriptedModel([{ calls }, 'The type error comes first.'])

for await (const event of new Agent({ model, tools: [job] }).run('Check the build')) {
  if (event.type === 'tool-end') console.log(`${event.callId} ${event.status}: ${event.content}`)
}
