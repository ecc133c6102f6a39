// A Stop button built from a signal and afterToolCall, and why run.stop('graceful') exists all the same.
import { setTimeout as sleep } from 'node:timers/promises'
import { Agent, defineTool, type Run } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { z } from 'zod'

const work = defineTool({
  name: 'work',
  description: 'Works for a while',
  parameters: z.object({ ms: z.number() }),
  execute: ({ ms }, { signal }) => sleep(ms, 'done', { signal }),
})

interface Buttons {
  run: Run
  graceful(): void
  force(): void
}

function start(): Buttons {
  const controller = new AbortController()
  let cancelled = false
  const agent = new Agent({
    model: scriptedModel([{ calls: [10, 300].map((ms) => ({ name: 'work', args: { ms } })) }, 'One more reply.']),
    tools: [work],
    // The run ends without another model call when every result of the batch says so.
    afterToolCall: () => (cancelled ? { terminate: true } : undefined),
  })
  return {
    run: agent.run('Get to work', { signal: controller.signal }),
    graceful() {
      cancelled = true
    },
    force: () => controller.abort(),
  }
}

async function press(
  label: string,
  when: 'tool-start' | 'tool-end',
  button: (buttons: Buttons) => void,
): Promise<void> {
  const buttons = start()
  const calls: string[] = []
  for await (const event of buttons.run) {
    if (event.type === when) button(buttons)
    if (event.type === 'tool-end') calls.push(event.status)
  }
  console.log(`${label}: ${(await buttons.run.result).status} (${calls.join(', ')})`)
}

await press('force', 'tool-start', ({ force }) => force())
await press('flag', 'tool-start', ({ graceful }) => graceful())
// The gap: the quick call finished before the flag was set, so it did not vote to end, and the model is called again.
await press('flag, late', 'tool-end', ({ graceful }) => graceful())
await press("stop('graceful'), late", 'tool-end', ({ run }) => run.stop('graceful'))
