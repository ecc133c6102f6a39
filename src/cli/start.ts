// `npm start`: the web chat, with the demo model unless another is named. `npm start -- COMMAND` runs that instead.
import { main } from './main.ts'

const args = process.argv.slice(2)
const { BELAY_MODEL, PORT } = process.env
const isCommand = args[0] !== undefined && !args[0].startsWith('-')
const hasModel = BELAY_MODEL || args.some((arg) => /^--agent\b/.test(arg))
// With --temporal, the workers decide how approvals wait.
const durable = args.some((arg) => /^--temporal\b/.test(arg)) ? [] : ['--durable']
// Of a repeated flag the last one counts, so these give way to the user's.
const defaults = [...durable, ...(hasModel ? [] : ['--model', 'demo']), ...(PORT ? ['--port', PORT] : [])]
await main(isCommand ? args : ['serve', ...defaults, ...args])
