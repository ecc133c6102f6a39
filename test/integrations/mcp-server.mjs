// A server on the official SDK. As a program it speaks over stdio.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { McpServer, Server } from '@modelcontextprotocol/server'
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const say = (text) => ({ content: [{ type: 'text', text: String(text) }] })

export function createServer({ cancelled = deferred(), die } = {}) {
  const server = new McpServer({ name: 'fixture', version: '1' })
  const progress = ({ mcpReq }, message) =>
    mcpReq.notify({
      method: 'notifications/progress',
      params: { progressToken: mcpReq._meta.progressToken, progress: 1, total: 2, message },
    })
  const add = (name, handler, options) => server.registerTool(name, { description: name, ...options }, handler)

  add('echo', ({ text }) => say(text), {
    inputSchema: z.object({ text: z.string() }),
    annotations: { readOnlyHint: true },
  })
  add('slow', async (ctx) => {
    const { signal } = ctx.mcpReq
    // A server that was held up reads the call and its cancellation together.
    if (!signal.aborted) await Promise.all([once(signal, 'abort'), progress(ctx, 'halfway')])
    cancelled.resolve()
    return say('too late')
  })
  add('heard', () => cancelled.promise.then(() => say('cancelled')))
  add('picture', () => ({
    content: [
      { type: 'image', mimeType: 'image/jpeg', data: PNG },
      { type: 'image', mimeType: 'image/svg+xml', data: btoa('<svg width="1" height="1"></svg>') },
    ],
  }))
  add('write', () => {
    writeFileSync('note.txt', 'from the server')
    return say('written')
  })
  add('env', () => say(JSON.stringify(process.env)))
  add('pids', () => say([process.pid, spawn('sleep', ['300'], { detached: true, stdio: 'inherit' }).pid]))
  add('die', async (ctx) => {
    await progress(ctx, 'dying')
    die()
    return new Promise(() => {})
  })
  return server
}

export function deferred() {
  let resolve
  return { promise: new Promise((done) => (resolve = done)), resolve }
}

function pagedServer(names) {
  const server = new Server({ name: 'paged', version: '1' }, { capabilities: { tools: {} } })
  server.setRequestHandler('tools/list', ({ params }) => {
    const at = Number(params?.cursor ?? 0)
    const tools = [{ name: names[at], inputSchema: { type: 'object' } }]
    return { tools, ...(at + 1 < names.length && { nextCursor: String(at + 1) }) }
  })
  server.setRequestHandler('tools/call', ({ params }) => say(params.name))
  return server
}

if (process.argv[1] === import.meta.filename) {
  const names = process.argv.slice(2)
  const die = () => process.stderr.write('out of rope\n', () => process.exit(3))
  if (process.env.FAREWELL) {
    process.stdin.on('end', () => writeFileSync(process.env.FAREWELL, ''))
    // On a busy machine, SIGTERM can come before the end of the input has been read.
    process.on('SIGTERM', () => {})
  }
  console.log('Starting up\n{"level":"info"}')
  await (names.length > 0 ? pagedServer(names) : createServer({ die })).connect(new StdioServerTransport())
}
