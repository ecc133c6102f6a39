import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { defineTool } from 'belay-agent'
import { z } from 'zod'

const actions = {
  answer: (ctx) => ({ content: `Hello ${ctx.context.user}`, details: { pid: process.pid }, terminate: true }),
  flags: () => JSON.stringify([process.execArgv, process.env.NODE_OPTIONS]),
  spin() {
    for (;;);
  },
  async heed(ctx) {
    ctx.defer(() => writeFileSync(`${ctx.worktree}/cleaned`, ''))
    await once(ctx.signal, 'abort')
    return 'Best so far'
  },
  fail: () => Promise.reject(new Error('No solution')),
  crash: () => new Promise(() => setImmediate(() => JSON.parse('{'))),
  exit: () => process.exit(7),
}

export default defineTool({
  name: 'work',
  description: 'Does as it is told',
  parameters: z.object({ action: z.enum(Object.keys(actions)) }),
  readOnly: ({ action }) => action === 'answer',
  execute({ action }, ctx) {
    ctx.update(`work ${process.pid}\n`)
    return actions[action](ctx)
  },
})
