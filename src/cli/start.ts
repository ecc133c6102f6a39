// `npm start`: something to try that needs no key.
import { main } from './main.ts'
import { isInteractive } from './terminal/index.ts'

const args = process.argv.slice(2)
const demo = isInteractive() ? ['--model', 'demo'] : ['demo']
await main(args.length > 0 ? args : demo)
