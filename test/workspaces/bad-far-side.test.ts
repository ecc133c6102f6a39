import { PassThrough, Readable } from 'node:stream'
import { describe, expect, onTestFinished, test } from 'vitest'
import { connectWorkspace } from '../../src/exports/workspace.ts'
import { NODE_FLAGS } from '../support/node.ts'
import { scratchDir } from '../support/scratch.ts'
import { edit, look, shell, write } from '../undo/support.ts'
import { localPlace, startIn } from './rig/project.ts'
import { tap } from './rig/tap.ts'

const MIB = 2 ** 20
const JUNK = [42, null, { path: 7, results: 'none', exitCode: 'zero', patches: [{}] }]

function farEndAt(root) {
  return [process.execPath, ...NODE_FLAGS, 'dist/cli/bin.js', 'workspace', '--root', root, '--data-dir', scratchDir()]
}

const script = (text) => tap(['sh', '-c', text])

/** A real far end, whose results pass through `change(result, request)`. */
function altered(command, change) {
  const requests = new Map()
  return tap(command, {
    onMessage(line, from) {
      const message = JSON.parse(line)
      if (from === 'near' && message.method) requests.set(message.id, message)
      if (from === 'near' || !('result' in message)) return
      return JSON.stringify({ ...message, result: change(message.result, requests.get(message.id)) })
    },
  })
}

/** Each way to be a bad far side: how to connect to it, and the code and the words of the error. */
const BAD = {
  'is missing': [() => script('exit 127'), 'workspace-unreachable', /workspace/],
  'is of another version': [
    (command) => altered(command, (welcome) => ({ ...welcome, protocol: 9_999, version: '99.0.0' })),
    'workspace-version',
    /99\.0\.0/,
  ],
  'prints a banner': [
    (command) => tap(['sh', '-c', 'echo Welcome to the box; exec "$@"', 'sh', ...command]),
    'workspace-protocol',
    /Welcome to the box/,
  ],
  'sends JSON that is no message': [
    () => script(`echo '{"a":1}'; cat > /dev/null`),
    'workspace-protocol',
    /in place of/,
  ],
  'sends half a message': [() => script(`echo '{"jsonrpc":'; cat > /dev/null`), 'workspace-protocol', /in place of/],
  'greets in a wrong shape': [(command) => altered(command, () => [7]), 'workspace-protocol', /workspace/],
}

/** A session whose far side can be replaced. */
async function startSwitchable(change = (result) => result) {
  const place = localPlace()
  const command = farEndAt(place.worktree)
  const good = altered(command, change)
  let [connect, streams] = [good]
  const workspace = await connectWorkspace({ connect: () => (streams = connect()) })
  onTestFinished(() => workspace.close())
  const project = await startIn({ ...place, workspace }, { a: 'old\n' })
  return {
    ...{ ...project, command },
    async switchTo(next = good) {
      connect = next
      streams.output.end()
      await expect.poll(() => streams.input.destroyed).toBe(true)
    },
  }
}

describe.runIf(process.platform === 'linux')('a far side that', () => {
  test.each([
    ['is no program', ['/no/such/program'], /\/no\/such\/program/],
    ['fails', ['sh', '-c', 'echo belay: not found >&2; exit 127'], /belay: not found/],
  ])('%s is unreachable, and the error says why', async (_, command, words) => {
    await expect(connectWorkspace({ command })).rejects.toMatchObject({
      code: 'workspace-unreachable',
      message: expect.stringMatching(words),
    })
  })

  test('has no such root is refused, by the name of the root', async () => {
    await expect(connectWorkspace({ command: farEndAt('/no/such/root') })).rejects.toThrow('/no/such/root')
  })

  test('says nothing is given up', async () => {
    const connecting = connectWorkspace({ connect: script('cat > /dev/null'), connectMs: 500 })
    await expect(connecting).rejects.toMatchObject({ code: 'workspace-unreachable' })
  })

  test('sends an endless line is read only up to the limit of a message', async () => {
    let sent = 0
    const piece = Buffer.alloc(MIB, '{')
    const input = new Readable({
      read() {
        sent += MIB
        setImmediate(() => input.push(piece))
      },
    })
    await expect(connectWorkspace({ connect: () => ({ input, output: new PassThrough() }) })).rejects.toMatchObject({
      code: 'workspace-protocol',
      message: expect.stringContaining('over 128 MB'),
    })
    expect([sent <= 132 * MIB, input.destroyed]).toEqual([true, true])
  })

  test.each(Object.keys(BAD))('%s gets a clear error, and a session outlasts it', async (name) => {
    const [badFor, code, words] = BAD[name]
    const { session, command, turn, read, switchTo } = await startSwitchable()
    const error = { code, message: expect.stringMatching(words) }
    await expect(connectWorkspace({ connect: badFor(command) })).rejects.toMatchObject(error)

    const { messageId } = await turn(write('a', 'new\n'))
    await switchTo(badFor(command))
    const { status, calls } = await turn(look('a'), shell('echo bad > a'))
    const refused = { status: 'failed', content: error.message }
    expect([status, calls]).toMatchObject(['completed', [refused, refused]])
    await expect(session.revert({ messageId })).rejects.toMatchObject(error)

    await switchTo()
    expect(read('a')).toBe('new\n')
    await session.revert({ messageId })
    expect(read('a')).toBe('old\n')
  })

  test.each(JUNK.map((junk) => [junk]))(
    'answers all with %j fails each call and undo, and spoils nothing',
    async (junk) => {
      let isBad = false
      const { session, turn, tree } = await startSwitchable((result, { method }) =>
        isBad && method !== 'hello' ? junk : result,
      )
      const before = tree()
      const { messageId } = await turn(shell('touch b'))
      isBad = true
      const grep = { name: 'grep', args: { pattern: 'old' } }
      const { status, statuses } = await turn(look('a'), grep, edit('a', 'old', 'new'), shell('touch c'))
      expect([status, statuses]).toEqual(['completed', Array(4).fill(expect.stringMatching(/^(failed|abandoned)$/))])
      await expect(session.previewRevert({ messageId })).rejects.toMatchObject({ code: 'workspace-protocol' })
      isBad = false
      expect((await turn(look('a'))).statuses).toEqual(['succeeded'])
      await session.revert({ messageId })
      expect(tree()).toEqual(before)
    },
  )

  test.each([
    ['never ends', 'x'.repeat(MIB)],
    ['never goes on', ''],
  ])('serves a small file that %s is not asked for more of it', async (_, piece) => {
    let pieces = 0
    const base64 = Buffer.from(piece).toString('base64')
    const { call } = await startSwitchable((result, { method }) =>
      // It does end, so that a near side that would read for ever fails this test and not the machine.
      method === 'readFile' ? { ...result, base64, isLast: ++pieces > 100 } : result,
    )
    await call(look('a'))
    expect(pieces).toBe(1)
  })
})
