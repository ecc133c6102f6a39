// A call that is compared, or that declares its paths, can begin while a logged command is half done.
import { describe, expect, test } from 'vitest'
import { HAS_LOG } from '../support/recording.ts'
import { tool } from '../support/runs.ts'
import { COMMITTED, shell, startProject } from '../undo/support.ts'
import { gate, patchesOf } from './support.ts'

const LINES = '1\n2\n3\n4\n5\n'
const GIT_STATE = 'git log --format=%s; git status --porcelain; git stash list'

describe.runIf(HAS_LOG).each([
  ['is compared', {}],
  ['declares its paths', { writes: () => ['a', 'b', 'other'] }],
])('beside a call that %s, and begins midway', (_, declared) => {
  /** The command runs `first`, the person runs `byHand`, the other call runs `other`, and the command runs `second`. */
  async function undone({ files = {}, first, byHand = 'true', other = 'echo new > other', second = 'true' }) {
    const { wait, reached, open } = gate()
    const execute = () => void project.sh(other) ?? open().then(() => 'done')
    const beforeToolCall = async ({ call: { name } }) => {
      if (name === 'other') await reached().then(() => project.sh(byHand))
    }
    const options = { recording: 'log', tools: [tool('other', execute, declared)], agent: { beforeToolCall } }
    const project = await startProject({ a: LINES, b: LINES, ...files }, options)
    const { sh, read, session } = project
    sh(`${COMMITTED}; git config maintenance.auto false; echo uncommitted >> a`)
    const state = () => [read('a'), read('b'), sh(GIT_STATE), sh('cksum *')]
    const before = state()
    const calls = [shell(`${first}; ${wait}; ${second}`, { parallel: true }), { name: 'other', args: {} }]
    const { messageId } = await project.turn(calls)
    const changed = state()
    const { report } = await session.revert({ messageId })
    // A tool that declares nothing may have done anything, so its call is listed as staying.
    expect(report.stays.filter(({ message }) => !message.startsWith('The call other'))).toEqual([])
    const after = state()
    await session.unrevert()
    expect(state()).toEqual(changed)
    return { before, after }
  }

  test.each([
    ['puts work aside and back', { first: 'git stash -q', second: 'git stash pop -q' }],
    ['moves a file aside and back', { first: 'mv a aside', second: 'mv aside a' }],
    ['appends twice', { first: 'echo one >> b', second: 'echo two >> b' }],
    ['holds a file open', { first: 'exec 7>> b; echo one >&7', second: 'echo two >&7' }],
    ['commits twice', { first: 'git commit -qam one', second: 'git commit -qm two --allow-empty' }],
    ['wrote the file that the call changes', { first: 'echo one >> b', other: 'echo call >> b' }],
    ['writes before and after the call', { first: 'echo one >> b', other: 'echo call >> b', second: 'echo two >> b' }],
    [
      'moved the large file that the call changes',
      { files: { big: 'x'.repeat(2 ** 21) }, first: 'mv big other', other: 'echo call >> other' },
    ],
    ['writes only after the call', { first: 'true', other: 'echo call >> b', second: 'echo two >> b' }],
  ])('all is undone of a command that %s', async (_, scripts) => {
    const { before, after } = await undone(scripts)
    expect(after).toEqual(before)
  })

  test('a hand edit between the command and the call stays', async () => {
    const scripts = { first: 'sed -i s/1/one/ b', byHand: 'sed -i s/3/mine/ b', other: 'sed -i s/5/five/ b' }
    expect((await undone(scripts)).after[1]).toBe('1\n2\nmine\n4\n5\n')
  })
})

test.runIf(HAS_LOG)(
  'a database of which only the log changes is whole in the patch of a call beside a command',
  async () => {
    const execute = () => void project.byHand('app.db-wal', 'new') ?? 'done'
    const files = { 'app.db': `SQLite format 3\0${'x'.repeat(100)}`, 'app.db-wal': 'old' }
    const project = await startProject(files, { recording: 'log', tools: [tool('other', execute)] })
    await project.turn([shell('sleep 600', { background: true })], [{ name: 'other', args: {} }])
    const changed = patchesOf(await project.session.messages()).flatMap(({ changes }) => changes)
    expect(changed.map(({ path }) => path)).toEqual(['app.db', 'app.db-wal'])
  },
)
