import { expect, test } from 'vitest'
import { scratchDir } from '../../../test/support/scratch.ts'
import { previewOf } from '../../integrations/acp/calls.ts'
import { questionAbout } from './question.ts'

test.each([
  ['write', { path: '.env', content: 'MODE=b\n' }],
  ['edit', { path: '.env', oldText: 'MODE=a', newText: 'MODE=b' }],
])(
  "a question about %s shows none of an ignored file's other lines, in the terminal or an editor",
  async (name, args) => {
    const worktree = scratchDir({ '.gitignore': '.env', '.env': 'MODE=a\nTOKEN=s3cret\n' })
    const request = { name, args, worktree, writes: ['.env'] }
    for (const question of [await questionAbout(request), await previewOf(request)]) {
      expect(JSON.stringify(question)).toMatch(/MODE=b/)
      expect(JSON.stringify(question)).toMatch(/may hold secrets/)
      expect(JSON.stringify(question)).not.toMatch(/s3cret/)
    }
  },
)

test('a question says when a command would leave the sandbox', async () => {
  const textFor = async (args) => (await questionAbout({ name: 'shell', args })).text
  expect(await textFor({ command: 'id', unsandboxed: true })).toBe('Run this command OUTSIDE the sandbox?')
  expect(await textFor({ command: 'id', unsandboxed: false })).toBe('Run this command?')
})
