// Tries real providers, with your keys and at your cost: npm run smoke -- anthropic/claude-sonnet-4-5 openai/gpt-5
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import { z } from 'zod'
import { loadModel } from '../src/cli/setup/agent/models.ts'
import { Agent, defineTool, type Message, type RunEvent } from '../src/exports/core.ts'
import { messageOf } from '../src/messages/index.ts'

const parameters = z.object({})
const tools = [
  defineTool({
    name: 'wait',
    description: 'Waits',
    parameters,
    execute: (_, { signal }) => sleep(60_000, 'Waited', { signal }),
  }),
  defineTool({ name: 'password', description: 'Gives the password', parameters, execute: () => 'feldspar' }),
]

async function smoke(name: string, baseUrl: string | undefined): Promise<void> {
  const agent = new Agent({ model: await loadModel(name, baseUrl), tools, maxSteps: 5 })
  let history: Message[] = []

  async function turn(prompt: string, forceAt?: RunEvent['type']): Promise<string> {
    const run = agent.run(prompt, { history })
    for await (const { type } of run) if (type === forceAt) run.stop('force')
    const { status, error, messages, text } = await run.result
    if (error) throw error
    const expected = forceAt ? 'aborted' : 'completed'
    if (status !== expected) throw new Error(`"${prompt}" ended as ${status}, not as ${expected}.`)
    history = messages
    return text
  }

  await turn('Write 2,000 words about granite.', 'text-delta')
  await turn('Never mind. Call the wait tool.', 'tool-start')
  const answer = await turn('Never mind that either. Call the password tool, and tell me what it says.')
  // No prompt holds this word, so only the tool's result can have supplied it.
  if (!/feldspar/i.test(answer)) throw new Error(`The answer lacks the tool's result: ${JSON.stringify(answer)}`)
}

const command = new Command('npm run smoke --')
  .argument('<models...>', 'each as PROVIDER/ID, such as anthropic/claude-sonnet-4-5')
  .option('--base-url <url>', "the provider's address")
  .showHelpAfterError()
  .parse()

for (const name of command.args) {
  try {
    await smoke(name, command.opts().baseUrl)
    console.log(`ok      ${name}: stopped in mid-text and in mid-tool, and went on`)
  } catch (error) {
    console.error(`FAILED  ${name}: ${messageOf(error)}`)
    process.exitCode = 1
  }
}
