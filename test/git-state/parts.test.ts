import { expect, test } from 'vitest'
import { setUp, WITH_REMOTE } from './support.ts'

test('a change names the parts of the repository that it touched', () => {
  const { agent } = setUp(WITH_REMOTE)
  const partsAfter = (commands) => agent(commands).changes.flatMap(({ parts }) => parts)
  expect(partsAfter('git checkout -qb topic; save a 2; git tag v1')).toEqual([
    'HEAD',
    'branch topic',
    'tag v1',
    'index',
  ])
  expect(partsAfter('echo 3 > a; git stash -q; git config user.name Other')).toEqual(['stash', 'settings'])
  expect(partsAfter('git push -q origin topic')).toEqual(['push'])
  expect(partsAfter('git bisect start')).toEqual(['bisect'])
  expect(partsAfter('for n in $(seq 11); do git tag t$n; done')).toEqual(['11 branches and tags'])
  expect(partsAfter('rm -rf .git')).toEqual(['whole repository'])
})
