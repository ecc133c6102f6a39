// A server without the SDK, which starts quickly and can break the protocol. It works in its current folder.
import { appendFileSync, closeSync, existsSync, readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }))
const say = (text) => ({ content: [{ type: 'text', text: String(text) }] })
const calls = {
  pid: () => say(process.pid),
  env: () => say(JSON.stringify(process.env)),
  reply: (result) => result,
  exit: () => process.exit(3),
  mute: () => closeSync(1),
  flood: () => say('x'.repeat(11 * 2 ** 20)),
  /** Never ends. It reports progress now, and at each `nudge`. */
  build(_, { progressToken }) {
    report = () => send({ method: 'notifications/progress', params: { progressToken, progress: 1 } })
    report()
  },
  nudge: () => say(report()),
  offer({ names }) {
    tools = names.map((name) => ({ name, inputSchema: { type: 'object' } }))
    send({ method: 'notifications/tools/list_changed' })
    return say('changed')
  },
}
let report
let tools = existsSync('tools.json')
  ? JSON.parse(readFileSync('tools.json', 'utf8'))
  : Object.keys(calls).map((name) => ({ name, inputSchema: { type: 'object' } }))

appendFileSync('starts', `${process.pid}\n`)
if (existsSync('broken')) process.exit(2)
for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line)
  if (method === 'initialize' && !existsSync('hangs')) {
    const about = { serverInfo: { name: 'plain', version: '1' }, instructions: 'Check the knot first.' }
    send({ id, result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, ...about } })
  }
  if (method === 'tools/list') send({ id, result: { tools, nextCursor: null } })
  if (method === 'tools/call') {
    appendFileSync('calls', `${params.name}\n`)
    const result = (calls[params.name] ?? (() => say(params.name)))(params.arguments, params._meta)
    if (result) send({ id, result })
  }
}
