// Tries each part of Belay that may need a file of its own, and prints what came of it.
import { resolve } from 'node:path'
import { Agent } from 'belay-agent'
import { chatCompletions } from 'belay-agent/models'
import { createApp } from 'belay-agent/server'
import { createRuntime, MemoryStore } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { isolate, workspaceTools } from 'belay-agent/tools'

const worktree = process.env.PROJECT
const write = { calls: [{ name: 'write', args: { path: 'made.txt', content: 'made' } }] }
const agentWith = (script, tools) => new Agent({ model: scriptedModel(script), tools })
const writer = () => agentWith([write, 'done'], workspaceTools({ only: ['write', 'shell'] }))
const inMemory = (agent, store = new MemoryStore()) => createRuntime({ agent, store })

async function prompt(session) {
  const { status, error } = await (await session.prompt('Go')).result
  if (status !== 'completed') throw error
}

async function get(path) {
  const response = await createApp({ runtime: await inMemory(agentWith([])), token: 'secret' }).request(path)
  if (!response.ok) throw await response.json()
}

const PARTS = {
  async chat() {
    const model = chatCompletions({ baseURL: process.env.MODEL_URL, model: 'mock', apiKey: 'key' })
    await prompt(await (await inMemory(new Agent({ model }))).createSession())
  },
  api: () => get('/openapi.json'),
  async mcp() {
    const { connectMcp } = await import('belay-agent/mcp')
    const mcp = await connectMcp({ mcpServers: { plain: { command: 'node', args: [process.env.MCP_SERVER] } } })
    // It is left open, which must not keep this program from ending.
    if (mcp.tools.length === 0) throw mcp.failed[0].error
  },
  page: () => get('/'),
  search: () => workspaceTools(),
  sqlite: async () => (await createRuntime({ agent: agentWith([]) })).close(),
  worktree: async () => (await inMemory(writer())).createSession({ worktree }),
  async storedSession() {
    const store = new MemoryStore()
    const runtime = await inMemory(writer(), store)
    const session = await runtime.createSession()
    await store.update(session.id, (record) => ({ record: { ...record, info: { ...record.info, worktree } } }))
    await prompt(await runtime.openSession(session.id))
  },
  async isolate() {
    const tool = await isolate(resolve('solver.js'))
    const { messages } = await agentWith([{ calls: [{ name: 'solve' }] }, 'done'], [tool]).run('Go').result
    const { content } = messages.flatMap(({ parts }) => parts).find(({ type }) => type === 'tool')
    if (content !== `started by ${process.pid}`) throw new Error(content)
  },
}

async function main() {
  const refused = {}
  for (const [name, attempt] of Object.entries(PARTS)) {
    try {
      await attempt()
    } catch (error) {
      refused[name] = `${error.code}: ${error.message ?? error.detail}`
    }
  }
  console.log(JSON.stringify(refused))
}

main()
