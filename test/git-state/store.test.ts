import { spawnSync } from 'node:child_process'
import { existsSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { applyGit, collectGitObjects, GitRecorder, planGit } from '../../src/snapshot/git-state/index.ts'
import { collectGarbage } from '../../src/snapshot/repository/gc.ts'
import { Repository } from '../../src/snapshot/repository/repository.ts'
import { BASE, bytesIn, meaningIn, PRUNE, setUp, shell } from './support.ts'

vi.mock('node:child_process', { spy: true })

function collect(repository: Repository): void {
  collectGarbage(repository, collectGitObjects)
}

test("the store's gc keeps the objects that a pinned state needs, and frees the others", () => {
  const { agent, undo, sh, repository, meaning, fsck, capture, root } = setUp(
    `${BASE}; git gc -q; save a 2; echo s > b; git add b`,
  )
  const junk = sh('echo junk | git hash-object -w --stdin').trim()
  const before = meaning()
  agent(`git reset -q --hard HEAD~; ${PRUNE}`)
  const hasJunk = () => shell(root, `echo ${junk} | git --git-dir store/git-objects/sha1 cat-file --batch-check`)
  expect(hasJunk()).toContain('blob')
  collect(repository)
  collect(repository)
  expect(hasJunk()).toContain('missing')
  undo()
  expect(meaning()).toBe(before)
  fsck()

  repository.release('session')
  collect(repository)
  expect(existsSync(join(repository.path, 'git-objects'))).toBe(false)
  const { changes } = agent('rm -rf .git')
  collect(repository)
  undo(changes)
  expect([meaning(), capture().problems]).toEqual([before, []])
  fsck()
})

test('a store that is hard-linked to a moved worktree can still undo', () => {
  const { agent, changes, meaning, root } = setUp(`${BASE}; save a 2`)
  const before = meaning()
  agent(`git reset -q --hard HEAD~; ${PRUNE}`)
  shell(root, 'mv project moved; mkdir second; cp -al store/objects store/refs store/git-objects second; rm -rf store')
  const repository = new Repository(join(root, 'second'), 'other')
  const recorder = new GitRecorder(repository, join(root, 'moved'))
  repository.use(() => applyGit(recorder, planGit(recorder, 'session', changes, 'undo').steps, 'undo'))
  expect(meaningIn(join(root, 'moved'))).toBe(before)
  shell(root, 'git -C moved fsck')
})

const HAS_SECOND_DEVICE = existsSync('/dev/shm') && statSync('/dev/shm').dev !== statSync(tmpdir()).dev

test.runIf(HAS_SECOND_DEVICE)('across file systems, objects are copied up to a budget', () => {
  const store = mkdtempSync('/dev/shm/belay-test-')
  onTestFinished(() => rmSync(store, { recursive: true }))
  const { agent, undo, meaning, fsck, sh, capture } = setUp(`${BASE}; git gc -q; save a 2`, { store })
  const before = meaning()
  agent('rm -rf .git')
  undo()
  expect(meaning()).toBe(before)
  fsck()
  sh('truncate -s 300M .git/objects/pack/pack-0.pack; touch .git/objects/pack/pack-0.idx')
  expect(capture().problems).toEqual([{ path: '.git', message: expect.stringContaining('256 MiB') }])
  expect(undo(agent('rm -rf .git').changes)).toMatchObject({ steps: [], items: [{ outcome: 'stays' }] })
})

test('if the preserved objects are lost, the repository stays and says why', () => {
  const { agent, undo, repository } = setUp(`${BASE}; save a 2`)
  agent(`git reset -q --hard HEAD~; ${PRUNE}`)
  rmSync(join(repository.path, 'git-objects'), { recursive: true })
  expect(undo()).toMatchObject({
    steps: [],
    items: [{ outcome: 'stays', message: expect.stringContaining('no copy') }],
  })
})

test('a capture starts no process, stores nothing for git status, and little for one staged file', () => {
  const { capture, sh, repository } = setUp(
    `${BASE}; seq 5000 | sed "s|.*|100644 $(git rev-parse :a) 0\tsrc/&|" | git update-index --index-info`,
  )
  vi.mocked(spawnSync).mockClear()
  const stored = () => Object.keys(bytesIn(join(repository.path, 'objects'))).filter((name) => name.includes('/'))
  const { states } = capture()
  const { length } = stored()
  sh('touch a; git status')
  expect([capture().states, stored().length]).toEqual([states, length])
  sh('echo 2 > a; git add a')
  capture()
  expect(stored().length - length).toBeLessThan(5)
  expect(spawnSync).not.toHaveBeenCalled()
})

test('a write in place, in the same tick as the last capture, is seen', () => {
  const { capture, project } = setUp(BASE)
  const ids = [...'abcdefgh'].map((name) => {
    writeFileSync(join(project, '.git/HEAD'), `ref: refs/heads/${name}\n`)
    return capture().states['.git']
  })
  expect(new Set(ids).size).toBe(8)
})
