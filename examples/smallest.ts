// The smallest agent: a model, a tool and a prompt.
import { Agent, defineTool } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { z } from 'zod'

// So that this runs without a key. Any AI SDK model fits here, such as anthropic('claude-sonnet-4-5').
const model = scriptedModel([{ calls: [{ name: 'add', args: { a: 19, b: 23 } }] }, 'That makes 42.'])

const add = defineTool({
  name: 'add',
  description: 'Adds two numbers',
  parameters: z.object({ a: z.number(), b: z.number() }),
  execute: ({ a, b }) => String(a + b),
})

const run = new Agent({ model, tools: [add] }).run('What is 19 + 23?')
for await (const event of run) {
  if (event.type === 'tool-end') console.log(`${event.name}: ${event.content}`)
  if (event.type === 'text-delta') process.stdout.write(event.text)
}
console.log(`\n${(await run.result).status}`)
