// The process that embeds the runtime in the shell scenario. Any message aborts its run.
import { load } from './kit.ts'

const [url, module, command] = process.argv.slice(2)
process.on('disconnect', () => process.exit())

const { adapter, start } = await load({ url, module })
if (!adapter.shellTool) throw new Error('the adapter has no shell tool')
const { name, args } = adapter.shellTool
const { run, settled } = start({ batches: [[{ name, args: args(command) }]] }, { shell: true })

let aborted = false
process.on('message', () => {
  aborted = true
  run.abort()
})
run.done.catch((error) => aborted || console.error(error))
process.send?.(await settled)
