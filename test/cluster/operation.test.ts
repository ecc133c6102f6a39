import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { PostgresStore } from '../../src/exports/postgres.ts'
import { startWorker } from '../../src/exports/temporal.ts'
import { runCli, shellCalls } from '../support/cli.ts'
import { hasPostgres, startPostgres } from '../support/postgres.ts'
import { hasTemporal, startTemporal, temporalCli } from '../support/temporal.ts'
import { eventually, outcomes, read, startNodes } from './support.ts'

test.each([
  ['leaseMs', -1],
  ['concurrency', 0],
  ['patienceMs', Number.POSITIVE_INFINITY],
])('a worker refuses a %s of %d', async (name, value) => {
  const starting = startWorker({
    store: new PostgresStore('postgres://127.0.0.1:1/d'),
    address: '127.0.0.1:1',
    [name]: value,
  })
  await expect(starting).rejects.toMatchObject({ code: 'invalid-option', message: expect.stringContaining(name) })
})

describe.skipIf(!hasPostgres || !hasTemporal)('a cluster in operation', () => {
  let postgres, temporal, root, nodes, node

  beforeAll(async () => {
    root = realpathSync(mkdtempSync(join(tmpdir(), 'belay-test-')))
    const shortHistories = ['--dynamic-config-value', 'limit.historyCount.suggestContinueAsNew=12']
    const flags = ['--db-filename', join(root, 'temporal.db'), ...shortHistories]
    ;[postgres, temporal] = await Promise.all([startPostgres(), startTemporal({ flags })])
    nodes = await startNodes(postgres.url, root)
    const cluster = ['--temporal', temporal.address, '--host-name', 'home']
    node = await nodes.serve(...cluster)
    await nodes.start('worker', ...cluster, ...nodes.model, '--yes')
  })
  afterAll(async () => {
    await nodes.close()
    await Promise.all([postgres.close(), temporal.close()])
    rmSync(root, { recursive: true, force: true })
  })

  const newSession = () => node.createSession({ worktree: mkdtempSync(join(root, 'project-')) })
  const belay = (host, ...args) => runCli(args, { env: { ...nodes.env, BELAY_HOST_NAME: host } })

  async function inMidCall() {
    const { id, worktree } = await newSession()
    const { text } = nodes.script(shellCalls('echo ran >> runs; until [ -e go ]; do sleep 0.05; done'))
    await node.prompt(id, { text })
    await eventually(() => expect(read(worktree, 'runs')).toBe('ran\n'))
    return { id, worktree, go: () => writeFileSync(join(worktree, 'go'), '') }
  }

  test('an API node shows the model and the permission mode of a worker that started after it', async () => {
    const model = nodes.model[1].split('/')[1]
    await eventually(async () => expect(await node.config()).toMatchObject({ model, permissionMode: 'auto' }))
  })

  test('on another host, the command line stops a session, but neither runs nor undoes it', async () => {
    const { id, worktree } = await inMidCall()
    expect((await belay('away', 'stop', '-s', id, '--mode', 'force')).code).toBe(0)
    const refusal = { code: 1, stderr: expect.stringContaining('files are on home, not away') }
    expect(await belay('away', 'undo', '-s', id)).toMatchObject(refusal)
    expect(await belay('away', 'run', 'more', '-s', id, ...nodes.model)).toMatchObject(refusal)
    expect([await outcomes(node, id), read(worktree, 'runs')]).toEqual([['aborted'], 'ran\n'])
    expect([(await belay('home', 'undo', '-s', id)).code, read(worktree, 'runs')]).toEqual([0, ''])
  })

  test('a session that stays busy goes on in new workflow runs, and takes each prompt once, in order', async () => {
    const { id, go } = await inMidCall()
    const texts = ['one', 'two', 'three', 'four']
    for (const text of texts) await node.prompt(id, { text, whenBusy: 'queue' })
    go()
    await eventually(async () => expect(await outcomes(node, id)).toEqual(Array(5).fill('completed')))
    const prompts = (await node.messages(id)).filter(({ role }) => role === 'user')
    expect(prompts.slice(1).map(({ parts }) => parts[0].text)).toEqual(texts)
    const list = () => temporalCli(temporal.address, 'workflow', 'list', '-q', `WorkflowId="${id}"`)
    await eventually(async () => expect(await list()).toContain('ContinuedAsNew'))
  })

  test('while Temporal is down, turns go on and can be stopped, new prompts are refused, and queued ones are kept', async () => {
    const [going, stopped, fresh] = await Promise.all([inMidCall(), inMidCall(), newSession()])
    await node.prompt(going.id, { text: 'acknowledged', whenBusy: 'queue' })
    await temporal.close()
    await node.stop(stopped.id, 'force')
    expect(await outcomes(node, stopped.id)).toEqual(['aborted'])
    const refusal = { code: 'temporal-failed', message: expect.not.stringContaining('DEADLINE') }
    await expect(node.prompt(fresh.id, { text: 'refused' })).rejects.toMatchObject(refusal)
    await temporal.start()
    going.go()
    await eventually(async () => expect(await outcomes(node, going.id)).toEqual(['completed', 'completed']))
    expect(read(going.worktree, 'runs')).toBe('ran\n')
  })
})
