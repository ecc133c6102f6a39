// Tries real providers, with your keys and at your cost: npm run smoke -- anthropic/claude-sonnet-4-5 openai/gpt-5
import { equal, match } from 'node:assert'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { loadModel } from '../src/cli/setup/models.ts'
import { Agent, defineTool, type Message, type RunEvent } from '../src/exports/core.ts'

const names = process.argv.slice(2)
if (names.length === 0) throw new Error('Name one or more models, such as anthropic/claude-sonnet-4-5.')

const parameters = z.object({})
const tools = [
  defineTool({
    name: 'wait',
    description: 'Waits',
    parameters,
    execute: (_, { signal }) => sleep(60_000, 'Waited', { signal }),
  }),
  defineTool({ name: 'password', description: 'Gives the password', parameters, execute: () => 'granite' }),
]

for (const name of names) {
  const agent = new Agent({ model: await loadModel(name, process.env.BASE_URL), tools })
  let history: Message[] = []

  async function turn(prompt: string, forceAt?: RunEvent['type']): Promise<string> {
    const run = agent.run(prompt, { history })
    for await (const { type } of run) if (type === forceAt) run.stop('force')
    const { status, error, messages, text } = await run.result
    if (error) throw error
    equal(status, forceAt ? 'aborted' : 'completed')
    history = messages
    return text
  }

  await turn('Write 2,000 words about granite.', 'text-delta')
  await turn('Never mind. Call the wait tool.', 'tool-start')
  match(await turn('Never mind that either. Call the password tool, and tell me what it says.'), /granite/i)
  console.log(`${name}: stopped in mid-text and in mid-tool, and went on`)
}
