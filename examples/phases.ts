// Research, synthesis, verification. The second phase runs out of time, so the third never starts.
import { Agent, coordinate } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'

const researcher = new Agent({ model: scriptedModel(['Ropes stretch to absorb a fall.']) })
const writer = new Agent({ model: scriptedModel([{ text: 'In summary,', hold: true }]) })
const checker = new Agent({ model: scriptedModel(['It is correct.']) })

// No signal is passed: a run belongs to the phase that it starts in.
const ask = async (agent: Agent, prompt: string): Promise<string> => (await agent.run(prompt).result).text

const { phases } = await coordinate([
  { name: 'research', timeoutMs: 5_000, run: () => ask(researcher, 'Why are climbing ropes elastic?') },
  { name: 'synthesis', timeoutMs: 200, run: ({ outputs }) => ask(writer, `Sum up: ${outputs.research}`) },
  { name: 'verification', timeoutMs: 5_000, run: ({ outputs }) => ask(checker, `Check: ${outputs.synthesis}`) },
])

for (const { name, status } of phases) console.log(`${name}: ${status}`)
console.log(`Kept: ${phases[0]?.output}`)
