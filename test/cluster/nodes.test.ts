import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { PostgresStore } from '../../src/exports/postgres.ts'
import { connectRuntime } from '../../src/exports/temporal.ts'
import { HAS_SANDBOX } from '../sandbox/support.ts'
import { runCli, shellCalls } from '../support/cli.ts'
import { emptySchema, freePort, hasPostgres, query, startPostgres } from '../support/postgres.ts'
import { callsOf } from '../support/runs.ts'
import { isRunning, scratchDir } from '../support/scratch.ts'
import { hasTemporal, startTemporal, temporalCli } from '../support/temporal.ts'
import { eventOf, eventually, outcomes, read, startNodes } from './support.ts'

const HELD = { text: 'Thinking', hold: true }
/** Says that it ran, and which processes it and its host are, and then waits for the file `go`. */
const WAIT = 'echo ran >> runs; echo $$ > pid; until [ -e go ]; do sleep 0.05; done'
/** Its compensations note their key in the file `tried`. They hang while `hang` exists, and fail while `closed` does. */
const BOOKING_AGENT = `
import { appendFileSync, existsSync } from 'node:fs'
import { Agent } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
const at = (name) => new URL(name, import.meta.url)
const hook = (verb) => async ({ args }, { key, signal }) => {
  const hangs = existsSync(at('hang'))
  appendFileSync(at('tried'), key + '\\n')
  if (hangs) await new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)))
  if (existsSync(at('closed'))) throw new Error('The bank is closed')
  appendFileSync(at('done'), verb + ' ' + args.n + '\\n')
}
const book = { name: 'book', description: 'Books', parameters: { type: 'object' }, execute: () => 'ok' }
export default new Agent({
  model: scriptedModel([{ calls: [1, 2].map((n) => ({ name: 'book', args: { n } })) }, 'Done.']),
  tools: [{ ...book, undo: hook('undo'), redo: hook('redo') }],
})`
const SHELL_AGENT = `
import { Agent } from 'belay-agent'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
export default new Agent({ model: scriptedModel([]), tools: workspaceTools({ env: { FROM: 'the shell tool' } }) })`

let postgres, root, url, nodes, a, b

async function newSession(client = a) {
  const worktree = mkdtempSync(join(root, 'project-'))
  const { id } = await client.createSession({ worktree })
  await client.setPermissionMode(id, 'auto')
  return { id, worktree }
}

/** A session whose turn is inside a command. */
async function inMidCall() {
  const { id, worktree } = await newSession()
  const script = nodes.script(shellCalls(WAIT), shellCalls('echo next >> runs'))
  await a.prompt(id, { text: script.text })
  await eventually(() => expect(read(worktree, 'pid')).toMatch(/\n/))
  const go = () => writeFileSync(join(worktree, 'go'), '')
  return { id, worktree, script, go, pid: read(worktree, 'pid').trim() }
}

const statusesOf = async (id) => callsOf(await b.messages(id)).map(({ status }) => status)
const recordOf = async (id) =>
  JSON.parse((await query(url, `select json from belay_sessions where id = '${id}'`))[0].json)

/** What holds however turns are run. */
function anyNodeServesAnySession() {
  test('a turn that is prompted on one node is watched, approved and undone from another', async () => {
    const { id, worktree } = await newSession()
    await b.setPermissionMode(id, 'ask')
    const { text } = nodes.script(shellCalls('echo "secret content$BELAY_DATABASE_URL" > made'))
    const { messageId } = await a.prompt(id, { text })
    await b.replyPermission(id, (await eventOf(b, id, 'permission-asked')).requestId, 'allow')
    expect([await outcomes(b, id), read(worktree, 'made')]).toEqual([['completed'], 'secret content\n'])
    expect(await b.diff(id)).toMatchObject([{ patch: expect.stringContaining('+secret content') }])
    await b.revert(id, { messageId })
    expect(read(worktree, 'made')).toBe('')
    await a.unrevert(id)
    expect(read(worktree, 'made')).toBe('secret content\n')
  })

  test('a stop on another node closes the model stream of that run alone', async () => {
    const [one, other] = [await newSession(), await newSession()]
    const scripts = [nodes.script(HELD), nodes.script(HELD)]
    await Promise.all([one, other].map(({ id }, n) => a.prompt(id, { text: scripts[n].text })))
    await Promise.all([one, other].map(({ id }) => eventOf(b, id, 'text-delta')))
    await b.stop(one.id)
    expect(await scripts[0].requests[0].closed).toMatchObject({ byClient: true })
    scripts[1].requests[0].release()
    expect([await outcomes(a, one.id), await outcomes(b, other.id)]).toEqual([['stopped'], ['completed']])
  })

  test('prompts that race on both nodes start one run', async () => {
    const { id } = await newSession()
    const script = nodes.script(HELD)
    const results = await Promise.allSettled([a, b, a, b].map((node) => node.prompt(id, { text: script.text })))
    expect(results.map(({ reason }) => reason?.code ?? 'started').sort()).toEqual(['busy', 'busy', 'busy', 'started'])
    await b.prompt(id, { text: 'later', whenBusy: 'queue' })
    await eventOf(b, id, 'text-delta')
    script.requests[0].release()
    await eventually(async () => expect(await outcomes(b, id)).toEqual(['completed', 'completed']))
    expect(script.requests).toHaveLength(1)
  })

  test('a crash of Postgres in mid-run loses nothing, and runs nothing twice', async () => {
    const { id, worktree, go, pid } = await inMidCall()
    const finish = eventOf(b, id, 'finish')
    await b.prompt(id, { text: 'acknowledged', whenBusy: 'queue' })
    await postgres.crash()
    go()
    await eventually(() => expect(isRunning(pid)).toBe(false))
    await postgres.start()
    await finish
    await eventually(async () => expect(await outcomes(b, id)).toEqual(['completed', 'completed']))
    expect([read(worktree, 'runs'), await statusesOf(id)]).toEqual(['ran\nnext\n', ['succeeded', 'succeeded']])
  })
}

test('a cluster without its database or its Temporal server says what to give', async () => {
  expect((await runCli(['worker'])).stderr).toMatch('--temporal localhost:7233')
  expect((await runCli(['serve', '--temporal', '127.0.0.1:1'])).stderr).toMatch('--database-url')
})

test.each([
  [['--temporal', '127.0.0.1:99999'], 'host:port'],
  [['--temporal', '127.0.0.1:1', '--context-window', '9000'], 'set on belay worker'],
  [['--temporal', '127.0.0.1:1', '--durable'], 'set on belay worker'],
  [['--temporal', '127.0.0.1:1', '--base-url', 'http://127.0.0.1:1'], 'set on belay worker'],
])('belay serve %j is refused before it connects', async (flags, advice) => {
  expect((await runCli(['serve', '--database-url', 'postgres://127.0.0.1:1/d', ...flags])).stderr).toMatch(advice)
})

describe.skipIf(!hasPostgres)('on Postgres', () => {
  beforeAll(async () => {
    postgres = await startPostgres()
    root = realpathSync(mkdtempSync(join(tmpdir(), 'belay-test-')))
  })
  afterAll(async () => {
    await postgres.close()
    rmSync(root, { recursive: true, force: true })
  })

  describe('nodes that run their own turns', () => {
    beforeAll(async () => {
      url = await emptySchema(postgres.url)
      nodes = await startNodes(url, root)
      ;[a, b] = await Promise.all([nodes.serve(...nodes.model), nodes.serve(...nodes.model)])
    })
    afterAll(() => nodes.close())

    anyNodeServesAnySession()

    test('the command line stops a turn that a server runs', async () => {
      const { id, pid } = await inMidCall()
      const { code } = await runCli(['stop', '--session', id, '--mode', 'force', '--database-url', url])
      expect([code, await outcomes(b, id), isRunning(pid)]).toEqual([0, ['aborted'], false])
    })
  })

  describe.skipIf(!hasTemporal)('with workers on Temporal', () => {
    let temporal, cluster
    const workers = []
    const addWorker = async () => workers.push(await nodes.start('worker', ...cluster, ...nodes.model))

    /** A new session, with this process as its API node. */
    async function sessionOn(taskQueue) {
      const store = new PostgresStore(url)
      onTestFinished(() => store.close())
      const runtime = await connectRuntime({
        store,
        address: temporal.address,
        hostName: 'here',
        taskQueue,
      })
      onTestFinished(() => runtime.close())
      return runtime.createSession({ worktree: mkdtempSync(join(root, 'project-')) })
    }

    /** Takes the worker that runs the session out of the list, once there is another to go on. */
    async function workerOf(id) {
      if (workers.length < 2) await addWorker()
      const { pid } = (await recordOf(id)).lease.holder
      const at = workers.findIndex(({ child }) => child.pid === pid)
      expect(at).not.toBe(-1)
      return workers.splice(at, 1)[0]
    }

    beforeAll(async () => {
      ;[temporal, url] = await Promise.all([startTemporal(), emptySchema(postgres.url)])
      nodes = await startNodes(url, root)
      cluster = ['--temporal', temporal.address, '--host-name', 'here']
      ;[a, b] = await Promise.all([nodes.serve(...cluster), nodes.serve(...cluster), addWorker()])
    })
    afterAll(async () => {
      await nodes.close()
      await temporal.close()
    })

    anyNodeServesAnySession()

    test('histories hold neither prompts nor files', async () => {
      const listed = JSON.parse(await temporalCli(temporal.address, 'workflow', 'list', '-o', 'json'))
      const ids = ['belaySession', 'belayFiles'].map((name) => listed.findLast(({ type }) => type.name === name))
      for (const { workflowId } of ids.map(({ execution }) => execution)) {
        const history = await temporalCli(temporal.address, 'workflow', 'show', '-w', workflowId, '-o', 'json')
        const payloads = [...history.matchAll(/"data":\s*"([^"]*)"/g)].map(([, data]) => atob(data)).join()
        expect(payloads).toContain(workflowId)
        expect(payloads).not.toMatch(/secret|made/)
      }
      const left = (await query(url, 'select id from belay_relay order by id')).map(({ id }) => id)
      expect(left).toEqual(['config default belay', 'config default belay@here'])
    })

    test("an app's command runs on a worker as the agent's would, and any node lists, reads and ends it", async () => {
      const queue = [...cluster, '--task-queue', 'commands']
      const agent = join(scratchDir({ 'agent.mjs': SHELL_AGENT }), 'agent.mjs')
      const [api, worker] = await Promise.all([
        nodes.serve(...queue),
        nodes.start('worker', '--agent', agent, ...queue),
      ])
      const session = await sessionOn('commands')
      const start = async () => {
        const { id } = await session.startCommand('echo "$$ $FROM"; exec sleep 600')
        for await (const text of api.commandOutput(session.id, id)) return { id, text, pid: Number.parseInt(text, 10) }
      }
      const [first, second] = [await start(), await start()]
      expect(first.text).toBe(`${first.pid} the shell tool\n`)
      await expect(api.startCommand(session.id, 'true')).rejects.toMatchObject({ code: 'forbidden-command' })
      await api.stopCommand(session.id, first.id)
      expect([isRunning(first.pid), isRunning(second.pid)]).toEqual([false, true])

      // The worker of the other queue shares the data folder.
      worker.child.kill('SIGKILL')
      await worker.ended
      expect((await a.commands(session.id)).map(({ end }) => end?.reason)).toEqual(['stopped', 'lost'])
      await eventually(() => expect(isRunning(second.pid)).toBe(false))
    })

    test.runIf(HAS_SANDBOX)("an app's command gets the sandbox of the worker's agent", async () => {
      const module = SHELL_AGENT.replace('{ env:', '{ sandbox: true, env:')
      const agent = join(scratchDir({ 'agent.mjs': module }), 'agent.mjs')
      await nodes.start('worker', '--agent', agent, ...cluster, '--task-queue', 'sandboxed')
      const session = await sessionOn('sandboxed')
      const outside = scratchDir()
      const { id } = await session.startCommand(`echo in > made; echo out > ${outside}/made; echo done`)
      for await (const text of session.commandOutput(id)) if (text.includes('done\n')) break
      expect([read((await session.info()).worktree, 'made'), read(outside, 'made')]).toEqual(['in\n', ''])
    })

    test('a durable approval ends its workflow, and outlives every worker', async () => {
      const queue = [...cluster, '--task-queue', 'durable']
      const startWorker = () => nodes.start('worker', '--durable', ...queue, ...nodes.model)
      const [api, first] = await Promise.all([nodes.serve(...queue), startWorker()])
      const worktree = mkdtempSync(join(root, 'project-'))
      const { id } = await api.createSession({ worktree })
      await api.prompt(id, { text: nodes.script(shellCalls('echo asked >> runs')).text })
      const { requestId } = await eventOf(api, id, 'permission-asked')
      await temporalCli(temporal.address, 'workflow', 'result', '-w', id)
      expect(await recordOf(id)).not.toHaveProperty('lease')
      first.child.kill('SIGKILL')

      await startWorker()
      await expect(api.replyPermission(id, requestId, { reply: 'allow', args: {} })).rejects.toThrow('command')
      await api.replyPermission(id, requestId, { reply: 'allow', args: { command: 'echo changed >> runs' } })
      expect([await outcomes(api, id), read(worktree, 'runs')]).toEqual([['completed'], 'changed\n'])
    })

    test('a compensation keeps its key through a stop and a killed worker, and one that fails can be skipped', async () => {
      const home = scratchDir({ 'agent.mjs': BOOKING_AGENT, hang: '' })
      const queue = [...cluster, '--task-queue', 'booking']
      const startWorker = () => nodes.start('worker', '--agent', join(home, 'agent.mjs'), ...queue)
      const [api, first] = await Promise.all([nodes.serve(...queue), startWorker()])
      const { id } = await newSession(api)
      const { messageId } = await api.prompt(id, { text: 'Book' })
      expect(await outcomes(api, id)).toEqual(['completed'])
      const keys = () => read(home, 'tried').split('\n').slice(0, -1)

      const stopped = api.revert(id, { messageId }).catch((error) => error)
      await eventually(() => expect(keys()).toHaveLength(1))
      await api.stop(id, 'force')
      expect(await stopped).toMatchObject({ code: 'undo-unfinished' })

      const resumed = api.resumeUndo(id)
      await eventually(() => expect(keys()).toHaveLength(2))
      first.child.kill('SIGKILL')
      rmSync(join(home, 'hang'))
      await startWorker()
      expect((await resumed).report.complete).toBe(true)
      expect(keys().map((key) => key === keys()[0])).toEqual([true, true, true, false])

      writeFileSync(join(home, 'closed'), '')
      await expect(api.unrevert(id)).rejects.toThrow('The bank is closed')
      rmSync(join(home, 'closed'))
      expect((await api.resumeUndo(id, { skip: true })).report.complete).toBe(false)
      expect(read(home, 'done')).toBe('undo 2\nundo 1\nredo 2\n')
    })

    test('cancelling the workflow forces a stop', async () => {
      const { id, pid } = await inMidCall()
      await temporalCli(temporal.address, 'workflow', 'cancel', '-w', id)
      expect([await outcomes(b, id), isRunning(pid)]).toEqual([['aborted'], false])
      await a.prompt(id, { text: 'again' })
      expect(await outcomes(b, id)).toEqual(['aborted', 'completed'])
    })

    test('a nudge alone stops nothing', async () => {
      const { id, go } = await inMidCall()
      await temporalCli(temporal.address, 'workflow', 'signal', '-w', id, '--name', 'nudge')
      const show = () => temporalCli(temporal.address, 'workflow', 'show', '-w', id)
      await eventually(async () => expect(await show()).toContain('ActivityTaskCancelRequested'))
      go()
      expect([await outcomes(b, id), await statusesOf(id)]).toEqual([['completed'], ['succeeded', 'succeeded']])
    })

    test('a session waits for a worker of its own host, and its files say that there is none', async () => {
      const { id } = await newSession()
      await a.prompt(id, { text: nodes.script(shellCalls('touch made')).text })
      await temporalCli(temporal.address, 'workflow', 'result', '-w', id)
      await query(
        url,
        `update belay_sessions set json = replace(json, '"home":"here"', '"home":"away"') where id = '${id}'`,
      )
      const script = nodes.script()
      await a.prompt(id, { text: script.text })
      await expect(b.diff(id)).rejects.toMatchObject({ code: 'no-worker', message: expect.stringContaining('away') })
      await b.stop(id)
      expect([await outcomes(b, id), script.requests]).toEqual([['completed', 'stopped'], []])
    })

    test('on shared storage a session has no home, and goes to any worker', async () => {
      const shared = await nodes.serve('--temporal', temporal.address, '--shared-storage')
      const { id, worktree } = await newSession(shared)
      const { messageId } = await shared.prompt(id, { text: nodes.script(shellCalls('echo x > made')).text })
      expect([await outcomes(b, id), read(worktree, 'made')]).toEqual([['completed'], 'x\n'])
      await shared.revert(id, { messageId })
      expect([(await recordOf(id)).info.home, read(worktree, 'made')]).toEqual([undefined, ''])
    })

    test('after SIGTERM a worker ends its step, and another takes the next', async () => {
      const { id, worktree, go } = await inMidCall()
      const worker = await workerOf(id)
      const { epoch } = await recordOf(id)
      worker.child.kill('SIGTERM')
      await eventually(() => expect(worker.log).toContain('Handing turns over'))
      go()
      expect([await worker.ended, await outcomes(b, id)]).toEqual([[143, null], ['completed']])
      expect([read(worktree, 'runs'), await statusesOf(id)]).toEqual(['ran\nnext\n', ['succeeded', 'succeeded']])
      expect((await recordOf(id)).epoch).toBe(epoch + 1)
    })

    test('after kill -9 another worker goes on, repeats no call, and obeys a stop that came meanwhile', async () => {
      const [going, stopped] = [await inMidCall(), await inMidCall()]
      const worker = await workerOf(going.id)
      worker.child.kill('SIGKILL')
      await worker.ended
      await b.stop(stopped.id)
      expect([await outcomes(b, going.id), await outcomes(b, stopped.id)]).toEqual([['completed'], ['stopped']])
      expect([read(going.worktree, 'runs'), read(stopped.worktree, 'runs')]).toEqual(['ran\nnext\n', 'ran\n'])
      expect(await statusesOf(going.id)).toEqual(['aborted', 'succeeded'])
      expect([going.pid, stopped.pid].filter(isRunning)).toEqual([])
    })

    test('a worker that wakes after its lease writes nothing, and leaves its successor’s work alone', async () => {
      const { id, worktree } = await newSession()
      const second = 'echo next >> runs; echo $$ > second; until [ -e go ]; do sleep 0.05; done'
      const script = nodes.script(shellCalls(WAIT, 'echo never >> runs'), shellCalls(second))
      await a.prompt(id, { text: script.text })
      await eventually(() => expect(read(worktree, 'pid')).toMatch(/\n/))
      const worker = await workerOf(id)
      worker.child.kill('SIGSTOP')
      await eventually(() => expect(read(worktree, 'second')).toMatch(/\n/))
      worker.child.kill('SIGCONT')
      // Its exit shows that it has done all that it will.
      worker.child.kill('SIGTERM')
      await worker.ended
      expect(['pid', 'second'].map((name) => isRunning(read(worktree, name).trim()))).toEqual([false, true])
      writeFileSync(join(worktree, 'go'), '')
      expect([await outcomes(b, id), read(worktree, 'runs')]).toEqual([['completed'], 'ran\nnext\n'])
      expect([await statusesOf(id), script.requests.length]).toEqual([['aborted', 'skipped', 'succeeded'], 3])
    })

    test.each(['serve', 'worker'])('belay %s names a Temporal server that it cannot use', async (command) => {
      const absent = `127.0.0.1:${await freePort()}`
      const ends = [[absent], [temporal.address, '--namespace', 'none']].map((flags) =>
        runCli([command, '--temporal', ...flags, '--model', 'demo'], { env: nodes.env }),
      )
      const refusal = { code: 1, stderr: expect.stringContaining('belay: Cannot use Temporal at 127.0.0.1') }
      expect(await Promise.all(ends)).toMatchObject([refusal, refusal])
    })
  })
})
