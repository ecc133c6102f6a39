import { execSync } from 'node:child_process'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { callsOf } from '../support/runs.ts'
import { edit, shell, startProject, treeOf, write } from './support.ts'

const NAMES = ['a', 'dir', 'dir/b', '-dash', ':colon', '[id].ts', 'new\nline', `it's "q"`, '日本語', 'deep/er/c']
const name = fc.constantFrom(...NAMES)
const q = (path) => `'./${path.replaceAll("'", `'\\''`)}'`

/** The agent owns the first line of `shared` and the person its last, so there is always a merge and never a conflict. */
const SHARED = 'agent:\n1\n2\n3\nperson:\n'

const action = fc.oneof(
  fc.tuple(name, fc.string()).map(([path, text]) => write(path, text)),
  fc.nat(99).map((n) => edit('shared', 'agent:', `agent:${n}`)),
  fc.nat(99).map((n) => shell(`sed -i 's/agent:/&${n}/' shared`)),
  name.map((path) => shell(`test -L ${q(path)} || printf 'x\\r\\n\\0' >> ${q(path)}`)),
  name.map((path) => shell(`rm -rf ${q(path)}`)),
  name.map((path) => shell(`rm -f ${q(path)}; mkdir -p ${q(path)}`)),
  fc.tuple(name, name).map(([from, to]) => shell(`mv -T ${q(from)} ${q(to)}`)),
  fc.tuple(name, fc.constantFrom(700, 755, 711)).map(([path, mode]) => shell(`chmod ${mode} ${q(path)}`)),
  fc.tuple(name, name).map(([target, path]) => shell(`rm -rf ${q(path)}; ln -s ${q(target)} ${q(path)}`)),
)
const turn = fc.record({
  calls: fc.array(action, { minLength: 1, maxLength: 3 }),
  stop: fc.constantFrom(undefined, 'auto', 'force'),
  byHand: fc.boolean(),
})

const withoutGit = (tree) => Object.fromEntries(Object.entries(tree).filter(([path]) => !/^\.git(\/|$)/.test(path)))

test('a revert to any boundary gives the tree as it was then, with every hand edit', async () => {
  const property = fc.asyncProperty(
    fc.array(turn, { minLength: 1, maxLength: 3 }),
    fc.infiniteStream(fc.nat()),
    async (turns, picks) => {
      // The independent record: the tree just before each call.
      const treeBefore = new Map()
      const beforeToolCall = ({ call }) => void treeBefore.set(call.callId, project.tree())
      const files = { shared: SHARED, a: 'a', 'dir/b': 'b\r\n', '[id].ts': '' }
      const project = await startProject(files, { agent: { beforeToolCall, siblingAbort: false } })
      const { session, worktree, dataDir, start, tree, read, byHand } = project
      execSync('git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm one', {
        cwd: worktree,
      })
      const git = treeOf(join(worktree, '.git'))

      const boundaries = []
      for (const [n, { calls, stop, byHand: edits }] of turns.entries()) {
        const before = tree()
        const run = await start(
          calls.slice(0, 2),
          ...calls.slice(2),
          ...(stop === 'force' ? [shell(`echo ${n} > cut; echo go; sleep 60`)] : []),
        )
        for await (const event of run)
          if (stop === 'force' ? event.progress === 'go\n' : stop && event.type === 'tool-start') run.stop(stop)
        const { messages } = await run.result
        boundaries.push([{ messageId: run.messageId }, before])
        for (const { id: partId, callId } of callsOf(
          messages.slice(messages.findIndex(({ id }) => id === run.messageId)),
        )) {
          if (treeBefore.has(callId)) boundaries.push([{ messageId: run.messageId, partId }, treeBefore.get(callId)])
        }
        if (edits) byHand('shared', read('shared').replace('person:', `person:${n}`))
        if (edits) byHand(`mine${n}`, 'mine')
      }

      const latest = tree()
      const withHandEdits = (then) => ({
        ...then,
        ...Object.fromEntries(Object.entries(latest).filter(([path]) => path.startsWith('mine'))),
        shared: then.shared.replace(/person:.*/, /person:.*/.exec(latest.shared)[0]),
      })
      for (const pick of picks.take(4)) {
        const [boundary, then] = boundaries[pick % boundaries.length]
        await session.revert(boundary)
        expect(withoutGit(tree())).toEqual(withoutGit(withHandEdits(then)))
        if (pick % 2 === 0) await session.unrevert()
      }
      await session.unrevert()
      expect(tree()).toEqual(latest)
      expect(treeOf(join(worktree, '.git'))).toEqual(git)
      execSync(
        `for head in $(find . -name HEAD); do git --git-dir $(dirname $head) fsck --strict --no-dangling || exit 1; done; test -n "$head"`,
        { cwd: dataDir, stdio: 'pipe' },
      )
    },
  )
  await fc.assert(property, { seed: 5, numRuns: Number(process.env.PROPERTY_RUNS ?? 15), endOnFailure: true })
})
