import { setTimeout } from 'node:timers/promises'
import { defineTool, type Tool } from '../../executor/index.ts'

const WAIT_SECONDS = 60

/** Tools that only the demo model has. No workspace tool ignores its signal, so none could be shown abandoned. */
export const DEMO_TOOLS: Tool[] = [
  defineTool({
    name: 'supplier',
    description: 'Plays a slow call to a supplier, through a library that cannot be cancelled.',
    parameters: { type: 'object', properties: {} },
    readOnly: true,
    async execute(_args, { update }) {
      update(`On hold for ${WAIT_SECONDS} s, and deaf to its signal. Stop, then force.\n`)
      await setTimeout(WAIT_SECONDS * 1_000, undefined, { ref: false })
      return 'Prices have not changed.'
    },
  }),
]
