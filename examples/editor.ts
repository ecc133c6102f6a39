// What an editor does with `belay acp`: prompt, approve a command, cancel it half-way, and go on.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Readable, Writable } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { client, ndJsonStream, PROTOCOL_VERSION } from '@agentclientprotocol/sdk'

const cwd = mkdtempSync(join(tmpdir(), 'belay-'))
const dataDir = mkdtempSync(join(tmpdir(), 'belay-'))
writeFileSync(join(cwd, 'build.mjs'), "console.log('half-way'); setTimeout(() => {}, 60_000)")

const bin = fileURLToPath(new URL('../dist/cli/bin.js', import.meta.url))
const belay = spawn(process.execPath, [bin, 'acp', '--model', 'demo', '--data-dir', dataDir])
const { agent } = client({ name: 'example' })
  .onRequest('session/request_permission', ({ params }) => {
    console.log(`allowed: ${params.toolCall.title}`)
    return { outcome: { outcome: 'selected', optionId: 'allow' } }
  })
  .onNotification('session/update', async ({ params: { sessionId, update } }) => {
    const printed = update.sessionUpdate === 'tool_call_update' && update.content && !update.status
    if (printed) await agent.notify('session/cancel', { sessionId })
  })
  .connect(ndJsonStream(Writable.toWeb(belay.stdin), Readable.toWeb(belay.stdout) as ReadableStream<Uint8Array>))

await agent.request('initialize', { protocolVersion: PROTOCOL_VERSION })
const { sessionId } = await agent.request('session/new', { cwd, mcpServers: [] })
for (const text of ['run the slow build', 'what happened?']) {
  const { stopReason } = await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text }] })
  console.log(`${text}: ${stopReason}`)
}

belay.stdin.end()
await once(belay, 'close')
for (const folder of [cwd, dataDir]) rmSync(folder, { recursive: true })
