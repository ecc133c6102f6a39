// The log's patch must be what a scan of the whole tree finds, which shares no code with it.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { HAS_LOG } from '../support/recording.ts'
import { USER } from '../undo/faults/host.ts'
import { shell, startProject, treeOf } from '../undo/support.ts'
import { COMMON, PROGRAMS, type Program } from './programs.ts'
import { outputOf, patchesOf, startAsUser, waysOf } from './support.ts'

const GIT_STATE = 'cat .git/HEAD; git for-each-ref; git ls-files --stage; git stash list; git fsck --no-dangling'

/** Each path's mode and git blob, as a patch has them. */
function scan(worktree: string) {
  const entries = Object.entries(treeOf(worktree)).flatMap(([path, text]) => {
    const [, mode, content] = /^(\d+)(?: (.*))?$/s.exec(text)
    const hash = () => createHash('sha1').update(`blob ${content.length}\0${content}`, 'latin1').digest('hex')
    const entry = { mode: Number.parseInt(mode, 8), ...(content !== undefined && { hash: hash() }) }
    return /^\.git(\/|$)/.test(path) ? [] : [[path, entry]]
  })
  return Object.fromEntries(entries)
}

function differences(before, after) {
  const paths = Object.keys({ ...before, ...after })
  const isChanged = (path) => before[path]?.mode !== after[path]?.mode || before[path]?.hash !== after[path]?.hash
  return Object.fromEntries(paths.filter(isChanged).map((path) => [path, { before: before[path], after: after[path] }]))
}

function netOf(patches) {
  const changes = patches.flatMap(({ changes }) => changes)
  return differences(
    Object.fromEntries(changes.toReversed().map(({ path, before }) => [path, before])),
    Object.fromEntries(changes.map(({ path, after }) => [path, after])),
  )
}

async function check({ name, setUp = '', command }: Program, { worktree, session, turn }, uid?: number) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  const sh = (script) => execFileSync('sh', ['-ec', script], { cwd: worktree, env, uid, gid: uid, encoding: 'utf8' })
  const look = () => ({ files: scan(worktree), git: existsSync(join(worktree, '.git')) && sh(GIT_STATE) })
  sh(`${COMMON}\n${setUp}`)
  const before = look()
  const { messageId, messages } = await turn({ command: `set -e; unset NODE_OPTIONS\n${command}\necho finished` })
  const after = look()
  expect(outputOf(messages), name).toMatch(/^finished$/m)
  expect(after.files, name).not.toEqual(before.files)
  expect(waysOf(messages), name).toEqual(['logged'])
  expect(netOf(patchesOf(messages)), name).toEqual(differences(before.files, after.files))

  const { report } = await session('revert', { messageId })
  expect(report, name).toMatchObject({ complete: true, stays: [], doubtful: [], unclaimed: [], outside: [] })
  expect(look(), name).toEqual(before)
  await session('unrevert')
  expect(look(), name).toEqual(after)
}

describe.runIf(HAS_LOG)('the patch is what a full scan finds, and an undo gives back the first scan', () => {
  for (const program of PROGRAMS) {
    test.runIf(program.isPresent)(program.name, async () => {
      const { worktree, session, turn } = await startProject({}, { recording: 'log' })
      // Read-only folders would stop an ordinary user from removing it.
      onTestFinished(() => void execFileSync('chmod', ['-R', 'u+rwX', worktree]))
      await check(program, {
        worktree,
        session: (method, ...args) => session[method](...args),
        turn: ({ command }) => turn(shell(command)),
      })
    })
  }

  // One process serves them all, since starting it costs more than most of them do.
  test.runIf(USER)('all of these, as an ordinary user', async () => {
    const { project } = await startAsUser()
    for (const program of PROGRAMS) if (program.isPresent) await check(program, await project(), USER)
  })
})
