// Runs the real Codex CLI under `belay exec`, against a model on loopback. The test starts it in a network namespace.
// Its arguments are the shell command that the model asks for, and the one that a person runs before the model's last reply.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { networkInterfaces } from 'node:os'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'

const [byAgent, byHand] = process.argv.slice(2)

execFileSync('ip', ['link', 'set', 'lo', 'up'])
if (Object.keys(networkInterfaces()).join() !== 'lo') throw new Error('The namespace has more than loopback.')

function itemFor({ input }) {
  if (!input.some(({ type }) => type === 'function_call_output')) {
    const args = JSON.stringify({ cmd: byAgent, login: false, yield_time_ms: 30_000 })
    return { type: 'function_call', call_id: 'call_1', name: 'exec_command', arguments: args }
  }
  execFileSync('sh', ['-c', byHand])
  return { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'All done.' }] }
}

const server = createServer(async (request, response) => {
  if (request.method !== 'POST' || request.url !== '/v1/responses') return response.writeHead(404).end()
  const events = [
    { type: 'response.created', response: { id: 'resp' } },
    { type: 'response.output_item.done', item: itemFor(await json(request)) },
    { type: 'response.completed', response: { id: 'resp' } },
  ]
  response.writeHead(200, { 'content-type': 'text/event-stream' })
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''))
})
await once(server.listen(0, '127.0.0.1'), 'listening')

const home = join(process.env.HOME, '.codex')
mkdirSync(home, { recursive: true })
const config = `
model = "mock"
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "http://127.0.0.1:${server.address().port}/v1"
wire_api = "responses"
`
writeFileSync(join(home, 'config.toml'), config)
const hooks = { UserPromptSubmit: [{ hooks: [{ type: 'command', command: 'belay mark' }] }] }
writeFileSync(join(home, 'hooks.json'), JSON.stringify({ hooks }))

// Nobody is there to review the hook above. Codex's own sandbox needs rights that a test machine may lack.
const flags = ['--dangerously-bypass-hook-trust', '--sandbox', 'danger-full-access']
const belay = spawn('belay', ['exec', '--', 'codex', 'exec', ...flags, 'tidy the project'], {
  stdio: ['ignore', 'inherit', 'inherit'],
})
process.on('SIGTERM', () => belay.kill('SIGKILL'))
const [code] = await once(belay, 'exit')
process.exit(code ?? 1)
