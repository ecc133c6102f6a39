import { existsSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { workspaceTools } from '../../src/exports/tools.ts'
import { holdClockUntil, LONG_GRACE_MS } from '../processes/patience.ts'
import { mentioning, reported, treeScript } from '../processes/tree.ts'
import { bothWays } from '../support/recording.ts'
import { callsOf } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { COMMITTED, shell, startProject } from '../undo/support.ts'
import { outputOf, patchesOf, waysOf } from '../write-log/support.ts'
import { GIT_ENV, HAS_SANDBOX, useHome } from './support.ts'

async function start(options = {}, agent = {}) {
  const home = scratchDir({ kept: 'kept', '.netrc': 'SECRET' })
  useHome(home)
  const tools = workspaceTools({ sandbox: { writable: [join(home, 'open')] }, env: GIT_ENV })
  const files = { 'app/a.txt': 'a\n', 'app/old.txt': 'old\n', beside: 'beside' }
  return { home, ...(await startProject(files, { ...options, folder: 'app', agent: { tools, ...agent } })) }
}

/** All that the patches say, apart from how they were made. */
const reportOf = (messages) => {
  const patches = patchesOf(messages)
  return {
    changed: patches.flatMap(({ changes }) => changes.map(({ path }) => path)).sort(),
    uncovered: patches.flatMap(({ uncovered = [] }) => uncovered),
  }
}

describe.runIf(HAS_SANDBOX)('a session with a sandbox', () => {
  bothWays('records', (way) => {
    test('exactly what changed, and undoes it', async () => {
      const { turn, session, tree, sh, home } = await start(way)
      sh(COMMITTED)
      const before = tree()
      const { messageId, messages } = await turn(
        shell('echo b >> a.txt; mkdir src; mv old.txt src/new.txt; echo t > /tmp/t; echo t > /dev/shm/t'),
        shell(`echo x > ../beside; rm ../beside; mkdir ../new; echo x > ${home}/.netrc; echo x > .git/hooks/x; mv .git g
          echo x > .belay/x; echo x > .mcp.json; chmod 777 .git/config; mv a.txt .git/config; rmdir .belay; true`),
        shell('git add -A; git commit -qm second'),
      )
      expect(reportOf(messages)).toEqual({ changed: ['a.txt', 'old.txt', 'src', 'src/new.txt'], uncovered: [] })
      if (way.recording === 'log') expect(new Set(waysOf(messages))).toEqual(new Set(['logged']))
      await session.revert({ messageId })
      expect(sh('git log --format=%s; git status --porcelain')).toBe('first\n')
      const files = (all) => Object.entries(all).filter(([path]) => !path.startsWith('.git/'))
      expect(files(tree())).toEqual(files(before))
    })

    test.for([
      'rm -rf .git',
      'rm -rf nested',
      'rm -rf .git/modules',
      'rm -rf .git; git init',
      'find . -mindepth 1 -delete',
    ])('%s, which leaves the protected files, and brings the history back', async (command) => {
      const { turn, session, sh } = await start(way)
      const git = 'git -c user.name=a -c user.email=a@a -c protocol.file.allow=always'
      sh(`echo nested > .gitignore; ${COMMITTED}; git clone -q . ../upstream; git clone -q . nested
        ${git} submodule add -q ../upstream lib/module; ${git} commit -qm second; git worktree add -q ../linked`)
      const history = () =>
        sh(`for each in . nested lib/module ../linked; do
          git -C $each rev-parse --show-toplevel; git -C $each log --format=%s; git -C $each status -s; done 2>&1`)
      const before = history()
      const { messageId } = await turn(shell(command))
      const { report } = await session.revert({ messageId })
      expect(report.stays).toEqual([])
      expect(history()).toBe(before)
    })

    test.for([
      ['in the sandbox', {}],
      ['outside it', { tools: workspaceTools({ env: GIT_ENV }) }],
    ])("the deletion of a linked worktree's main repository %s, and brings that back", async ([, agent]) => {
      const { turn, session, sh, runtime } = await start(way, agent)
      sh(`mkdir ../keep; mv ./* ../keep; mv ../keep ../main; cd ../main; ${COMMITTED}; git clone -q . ../upstream
        git -c protocol.file.allow=always submodule add -q ../upstream module; git commit -qm second
        git worktree add -q ../app; git worktree add -q --detach ../other; git -C ../other commit -q --allow-empty -m own
        echo stashed > a.txt; git stash -q; echo staged > a.txt; git add a.txt; git notes add -m note`)
      const history = () =>
        sh(`for each in . ../main ../main/module ../other; do git -C $each log --format='%s %N'; git -C $each status -sb
          git -C $each stash list; git -C $each diff --cached; git -C $each fsck --no-dangling; done 2>&1`)
      const before = history()
      const { messageId } = await turn(shell('echo b > a.txt; git commit -qam third'), shell('rm -rf ../main/.git'))
      expect(() => sh('git -C ../main log')).toThrow()
      await runtime.gc()
      const { report } = await session.revert({ messageId })
      expect([report.stays, report.git[0].message]).toEqual([[], expect.stringContaining('main/.git')])
      expect(history()).toBe(before)
    })

    test('a background command without its placeholders, and ends it for an undo', async () => {
      const { turn, session, tree, sh, worktree } = await start(way)
      sh(COMMITTED)
      const before = Object.keys(tree()).filter((path) => !path.startsWith('.git'))
      const { messageId, messages } = await turn(shell('exec sleep 60', { background: true }), shell('echo b > b.txt'))
      expect(reportOf(messages)).toEqual({ changed: ['b.txt'], uncovered: [] })
      expect(existsSync(join(worktree, '.belay'))).toBe(true)
      expect(sh('git status --porcelain')).toBe('?? b.txt\n')
      await session.revert({ messageId })
      expect(Object.keys(tree()).filter((path) => !path.startsWith('.git'))).toEqual(before)
    })

    test('a stop, which ends every kind of process and leaves time to clean up', async () => {
      const { start: prompt, session, read, worktree } = await start(way, { graceMs: LONG_GRACE_MS })
      const seconds = `300.${process.pid}`
      const nap = `sleep ${seconds}`
      const tidy = `(trap 'sleep 0.05; echo tidy >> tidied; exit' TERM; echo tidier 1; ${nap} & wait) &`
      const cleared = `env -i setsid sh -c 'trap "" TERM; echo cleared 1; exec ${nap}' &`
      const run = await prompt(shell(`${tidy}\n${cleared}\n${treeScript(undefined, seconds)}`))
      await reported(run, 10)
      expect(mentioning(seconds).length).toBeGreaterThanOrEqual(10)
      await session.stop('force')
      await run.result
      expect(mentioning(seconds)).toEqual([])
      expect(read('tidied')).toBe('tidy\n')
      await session.revert({ messageId: run.messageId })
      expect(readdirSync(worktree)).toEqual(['a.txt', 'old.txt'])
    })

    test('what a command leaves running, and waits a moment for it', async () => {
      const { turn, read, worktree } = await start(way)
      holdClockUntil(() => statSync(join(worktree, 'sorted'), { throwIfNoEntry: false })?.size > 0)
      const { messages } = await turn(shell('printf "b\\na\\n" > >(sort > sorted); sleep 30 &'))
      expect(outputOf(messages)).toMatch(/^\[Left running by the command, and killed: sleep\./)
      expect(read('sorted')).toBe('a\nb\n')
    })
  })

  describe('lets a command out', () => {
    const WRITE = 'echo x > ../new'

    test.each([
      ['with no permissions', undefined],
      ['in auto mode', { mode: 'auto', ask: false }],
      [
        'by an allow rule',
        { mode: 'auto', ask: false, rules: [{ action: 'allow', tool: 'shell' }], decide: () => 'allow' },
      ],
    ])('not %s, nor as privileged', async (_, permissions) => {
      const { turn, worktree } = await start({}, { permissions })
      const { messages } = await turn(shell(WRITE, { unsandboxed: true }), shell(WRITE, { privileged: true }))
      expect(callsOf(messages).map(({ status }) => status)).toEqual(['denied', 'failed'])
      expect(existsSync(join(worktree, '../new'))).toBe(false)
    })

    test('only by an answer about running it outside', async () => {
      const asked = []
      const ask = ({ args }) => {
        asked.push(args.unsandboxed ?? false)
        return args.unsandboxed ? 'allow' : 'always'
      }
      const { turn, read } = await start({}, { permissions: { mode: 'ask', ask } })
      const outside = shell(WRITE, { unsandboxed: true })
      const { messages } = await turn(shell(WRITE), shell(WRITE), outside, outside)
      expect(asked).toEqual([false, true, true])
      expect(callsOf(messages).map(({ status }) => status)).toEqual(['failed', 'failed', 'succeeded', 'succeeded'])
      expect(read('../new')).toBe('x\n')
    })
  })
})
