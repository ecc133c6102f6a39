import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { createClient } from '../../src/exports/client.ts'
import { isRunning } from '../support/scratch.ts'
import { AUTH, startServer } from './support.ts'

async function all(texts) {
  let joined = ''
  for await (const text of texts) joined += text
  return joined
}

describe('commands over HTTP', () => {
  it('are started, watched, read and ended', async () => {
    const { client } = await startServer({ allowCommands: true, limits: { streams: 2 } })
    const { id } = await client.createSession()
    const lists = client.watchCommands(id)
    expect((await lists.next()).value).toEqual([])
    const started = await client.startCommand(id, 'echo $$; exec sleep 600')
    expect([(await lists.next()).value, await client.commands(id)]).toEqual([[started], [started]])
    const output = client.commandOutput(id, started.id)
    const pid = (await output.next()).value
    expect(isRunning(pid.trim())).toBe(true)
    expect(await client.stopCommand(id, started.id)).toMatchObject({ end: { reason: 'stopped' } })
    expect([isRunning(pid.trim()), await all(output)]).toEqual([false, ''])
    expect((await lists.next()).value).toMatchObject([{ running: false }])
    await lists.return()
    expect(await all(client.commandOutput(id, started.id, { from: 1, follow: false }))).toBe(pid.slice(1))
    await expect(all(client.commandOutput(id, 'nope'))).rejects.toMatchObject({ status: 404, code: 'unknown-command' })
    await expect(client.startCommand(id, ' ')).rejects.toMatchObject({ status: 400 })
  })

  it('are read without a gap or a repeat across a broken connection', async () => {
    const { baseUrl, root, client } = await startServer({ allowCommands: true })
    const { id } = await client.createSession()
    const started = await client.startCommand(id, 'echo 😀; until [ -e go ]; do sleep 0.02; done; echo two')
    const cuts = []
    function cuttable(url, init) {
      cuts.push(new AbortController())
      return fetch(url, { headers: { ...init.headers, ...AUTH }, signal: cuts.at(-1).signal })
    }
    const output = createClient({ baseUrl, fetch: cuttable }).commandOutput(id, started.id)
    expect((await output.next()).value).toBe('😀\n')
    cuts[0].abort()
    writeFileSync(join(root, 'go'), '')
    expect([await all(output), cuts.length]).toEqual(['two\n', 2])
  })

  it.each([
    ['by default', undefined, []],
    ['by a list', ['touch a'], ['a']],
    ['by a function', async (command, { title }) => command === `touch ${title}`, ['b']],
  ])('are allowed or refused %s', async (_, allowCommands, made) => {
    const { client, root } = await startServer({ allowCommands })
    const { id } = await client.createSession({ title: 'b' })
    for (const command of ['touch a', 'touch b', 'touch a; touch c']) {
      await client.startCommand(id, command).then(
        (started) => all(client.commandOutput(id, started.id)),
        (error) => expect(error).toMatchObject({ status: 403, code: 'forbidden-command' }),
      )
    }
    expect(['a', 'b', 'c'].filter((name) => existsSync(join(root, name)))).toEqual(made)
  })

  it("are out of another user's reach", async () => {
    const authorize = (request) => ({ metadata: { user: request.headers.get('authorization') } })
    const { baseUrl } = await startServer({ allowCommands: true, token: undefined, authorize })
    const [owner, other] = ['one', 'two'].map((token) => createClient({ baseUrl, token }))
    const [{ id }, own] = [await owner.createSession(), await other.createSession()]
    const started = await owner.startCommand(id, 'sleep 600')
    const tries = await Promise.allSettled([
      other.commands(id),
      other.watchCommands(id).next(),
      other.startCommand(id, 'true'),
      all(other.commandOutput(id, started.id)),
      other.stopCommand(id, started.id),
      other.stopCommand(own.id, started.id),
    ])
    expect(tries.map(({ reason }) => reason?.status)).toEqual(Array(6).fill(404))
    expect(await owner.commands(id)).toEqual([started])
  })
})
