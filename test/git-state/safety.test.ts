import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { loadState, saveState } from '../../src/snapshot/git-state/state/storage.ts'
import { BASE, bytesIn, PRUNE, setUp, WITH_REMOTE } from './support.ts'

test('nothing that the agent planted runs, and its settings and replace refs mislead nothing', () => {
  const { agent, undo, redo, sh, root } = setUp(`${WITH_REMOTE}; save a 2; echo staged > b; git add b`)
  const [head, staged] = sh('git rev-parse HEAD :b').split('\n')
  const keys = `core.fsmonitor core.pager core.editor core.sshCommand core.alternateRefsCommand credential.helper
    filter.x.clean filter.x.smudge diff.x.textconv diff.external merge.x.driver remote.origin.uploadpack`
  agent(`git reset -q --hard HEAD~; ${PRUNE}; save c 1; git replace HEAD~ HEAD`)
  sh(`printf '#!/bin/sh\\ntouch "${root}/ran"\\n' > ../trap; chmod +x ../trap; mkdir -p .git/hooks ../elsewhere
    for hook in reference-transaction post-index-change post-checkout pre-auto-gc; do cp ../trap .git/hooks/$hook; done
    echo '* filter=x diff=x merge=x' > .gitattributes
    for key in ${keys.replace('\n', '')}; do git config -f ../included $key "${root}/trap"; done
    git config -f ../included remote.origin.promisor true; git config -f ../included core.worktree "${root}/elsewhere"
    git config include.path "${root}/included"`)
  const { steps } = undo()
  redo(steps)
  undo()
  expect(existsSync(join(root, 'ran'))).toBe(false)
  expect(sh('rm ../included; git rev-parse HEAD :b; ls ../elsewhere')).toBe(`${head}\n${staged}\n`)
})

test('no write follows a link out of .git', () => {
  const { agent, undo, sh, root } = setUp(
    `${BASE}; mkdir .git/hooks ../outside; echo mine > .git/hooks/h; git branch x`,
  )
  agent(
    'git branch -D x; rm -r .git/hooks .git/logs/refs; ln -s ../../outside .git/hooks; ln -s ../../../outside .git/logs/refs',
  )
  undo()
  expect(bytesIn(join(root, 'outside'))).toEqual({})
  expect(sh('cat .git/hooks/h; git branch --list x')).toBe('mine\n  x\n')
})

test('a repository does not come back through a link that took the place of its folder', () => {
  const { agent, undo, root } = setUp(`mkdir lib ../outside; cd lib; ${BASE}`)
  agent('rm -rf lib; ln -s ../outside lib')
  expect(undo().items).toMatchObject([{ outcome: 'stays' }])
  expect(bytesIn(join(root, 'outside'))).toEqual({})
})

test('stored names that lead out of the repository are refused', () => {
  const { agent, plan, apply, repository, root } = setUp(BASE)
  agent('git tag v')
  const [step] = plan().steps
  const after = repository.use(() => {
    const state = loadState(repository, step.after)
    return saveState(repository, { ...state, settings: { ...state.settings, '../../escaped': state.settings.config } })
  })
  expect(() => apply([{ ...step, after }])).toThrow(expect.objectContaining({ code: 'snapshot-damaged' }))
  expect(() => apply([{ ...step, path: '../other/.git' }])).toThrow(
    expect.objectContaining({ code: 'invalid-git-change' }),
  )
  expect(existsSync(join(root, 'escaped'))).toBe(false)
})

test.runIf(process.getuid?.() === 0).each([
  ['in place', `git branch -D deep/x; git reset -q --hard HEAD~; ${PRUNE}; chown -R 1234:1234 .`],
  ['whole', 'rm -rf .git'],
])("root leaves no file of its own in a user's repository that it restores %s", (_, command) => {
  const { agent, undo, sh } = setUp(
    `${BASE}; save a 2; git branch deep/x; git gc -q; save a 3; git reset -q --soft HEAD~; chown -R 1234:1234 .`,
  )
  agent(command)
  undo()
  expect(sh('find .git ! -user 1234 -o ! -group 1234')).toBe('')
})
