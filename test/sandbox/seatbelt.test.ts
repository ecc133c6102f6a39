// Only the profile is checked. Nothing here runs it.
import { expect, onTestFinished, test } from 'vitest'
import { Explainer } from '../../src/workspace/sandbox/explain.ts'
import { rulesOf } from '../../src/workspace/sandbox/rules.ts'
import { confineCommand } from '../../src/workspace/sandbox/seatbelt.ts'
import { repository, sandboxed } from './support.ts'

async function profileOf(policy) {
  const { worktree, home } = sandboxed(policy, { setUp: repository('app') })
  const rules = await rulesOf(policy, worktree)
  const request = { policy, rules, script: 'true', observer: new Explainer(() => {}), defer: onTestFinished }
  return (await confineCommand(request)).args[1].replaceAll(home, '~')
}

test('the profile for macOS has the rules of the policy', async () => {
  const profile = await profileOf({ network: ['example.com'] })
  const rule = (kind, path) => new RegExp(`\\(${kind}\\s(?:(?!\\((?:allow|deny) )[^])*\\(subpath "${path}"\\)`)
  expect(profile).toContain('/usr/bin/sandbox-exec')
  expect(profile).toMatch(rule('allow file-write\\*', '~/app'))
  expect(profile).toMatch(rule('deny file-write\\*', '~/app/.git/hooks'))
  expect(profile).toMatch(rule('deny file-write\\*', '~/app/.belay'))
  expect(profile).toMatch(rule('deny file-read\\*', '~/.ssh'))
  expect(profile).not.toContain('(allow network*)')
})

test('a policy that the profile cannot express is refused', async () => {
  await expect(profileOf({ unreadable: ['~'] })).rejects.toMatchObject({ code: 'sandbox-unavailable' })
})
