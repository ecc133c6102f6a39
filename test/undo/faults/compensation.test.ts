import { once } from 'node:events'
import { createServer } from 'node:http'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'
import { Agent, agentTool } from '../../../src/exports/core.ts'
import { SqliteStore } from '../../../src/exports/session.ts'
import { scriptedModel } from '../../../src/exports/testing.ts'
import { tool } from '../../support/runs.ts'
import { scratchDir } from '../../support/scratch.ts'
import { startHost, startRuntime } from '../../support/sessions.ts'

const HOST = fileURLToPath(new URL('../fixtures/compensating-host.mjs', import.meta.url))
const SEED = Number(process.env.SEED ?? 18)

function randomFrom(seed) {
  let state = seed
  return (below) => {
    state = (state * 48_271) % 2_147_483_647
    return Math.floor(state / 7) % below
  }
}

/** A bank that acts once for each key. For each session, `acts` has what it did, and `requests` all that it was asked. */
async function startBank() {
  const accounts = {}
  const accountOf = (id) => (accounts[id] ??= { acts: [], requests: [], keys: new Set() })
  function handle({ id, verb, item, key, callKey }) {
    const { acts, requests, keys } = accountOf(id)
    requests.push(key)
    if (!keys.has(key) && (verb !== 'undo' || keys.has(callKey))) acts.push(`${verb} ${item}`)
    keys.add(key)
  }
  const server = createServer((request, response) => {
    handle(Object.fromEntries(new URLSearchParams(request.url.slice(2))))
    response.setHeader('connection', 'close').end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return { url: `http://127.0.0.1:${server.address().port}`, accountOf, handle }
}

/** The host's agent, with the bank at hand. */
function agentOn(bank, items) {
  const ask = (verb, { args, callKey }, { key, sessionId }) =>
    bank.handle({ id: sessionId, verb, item: args.item, key, callKey })
  const pay = tool('pay', (args, ctx) => ask('do', { args }, ctx), {
    undo: (past, ctx) => ask('undo', past, ctx),
    redo: (past, ctx) => ask('redo', past, ctx),
  })
  const agentFor = (calls, tools) => {
    const next = ({ prompt }) => calls[prompt.filter(({ role }) => role === 'tool').length]
    return new Agent({
      tools,
      model: scriptedModel((request) => (next(request) ? { calls: [next(request)] } : 'done')),
    })
  }
  const [first, ...rest] = items.map((item) => ({ name: 'pay', args: { item } }))
  const helper = agentTool(agentFor(rest, [pay]), { description: 'Helps' })
  return agentFor([first, { name: 'agent', args: { prompt: 'Pay' } }], [pay, helper])
}

test.each(['turn', 'undo', 'redo'])(
  `killed at each point of the %s, each effect happens once (seed ${SEED})`,
  async (task) => {
    const [random, bank, dataDir, items] = [randomFrom(SEED), await startBank(), scratchDir(), ['a', 'b']]
    const runtime = await startRuntime(agentOn(bank, items), { dataDir })
    const withoutTools = await startRuntime(new Agent({ model: scriptedModel([]) }), { dataDir })
    const store = new SqliteStore(`${dataDir}/sessions.db`)
    onTestFinished(() => store.close())
    let [killAt, repeated] = [0, 0]

    for (let wasKilled = true; wasKilled; ) {
      const id = `s${++killAt}`
      const { acts, requests } = bank.accountOf(id)
      // The seed chooses who has a worktree, who first meets a reader without the tools, and whose recovery is killed too.
      const session = await runtime.createSession({ id, worktree: random(4) === 0 ? scratchDir() : undefined })
      const host = (task, killAt) => startHost(HOST, { url: bank.url, dataDir, id, task, killAt, items }).closed
      const undo = async () => session.revert({ messageId: (await session.log())[0].messageId })
      if (task !== 'turn') await (await session.prompt('Pay')).result
      if (task === 'redo') await undo()

      const [code, signal] = await host(task, killAt)
      wasKilled = signal === 'SIGKILL'
      expect([id, wasKilled || code === 0]).toEqual([id, true])
      const { effects = {} } = await store.get(id)
      const recorded = requests.filter(
        (key) => key.includes(task) && effects[`eff_${key.split(`-${task}`)[0]}`]?.round === (task === 'undo' ? 1 : 2),
      )
      if (task !== 'turn' && random(5) === 0) await host('read', 3 + random(6))
      if (task !== 'turn' && random(3) === 0) {
        const { revert, unfinishedUndo } = await (await withoutTools.openSession(id)).info()
        const claimsDone = !unfinishedUndo && Boolean(revert) === (task === 'undo')
        if (claimsDone) expect([id, acts.filter((act) => act.startsWith(task)).length]).toEqual([id, 2])
      }

      // Taking the session finishes whatever was begun. If nothing was, the request is made again.
      await session.purgeTrash()
      const { revert, unfinishedUndo } = await session.info()
      expect([id, unfinishedUndo]).toEqual([id, undefined])
      if (task === 'redo' && revert) await session.unrevert()
      if (task !== 'redo' && !revert && (await session.log()).length > 0) await undo()

      const paid = task === 'turn' ? items.filter((item) => acts.includes(`do ${item}`)) : items
      const each = (verb, list) => list.map((item) => `${verb} ${item}`)
      const expected = [
        ...each('do', paid),
        ...each('undo', paid.toReversed()),
        ...each('redo', task === 'redo' ? paid : []),
      ]
      expect([id, acts]).toEqual([id, expected])
      for (const key of recorded) expect([id, requests.filter((each) => each === key).length]).toEqual([id, 1])
      repeated += requests.length - new Set(requests).size
    }
    expect(killAt).toBeGreaterThan(12)
    if (task !== 'turn') expect(repeated).toBeGreaterThan(0)
  },
  600_000,
)
