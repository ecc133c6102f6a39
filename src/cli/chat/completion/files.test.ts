import { expect, test } from 'vitest'
import { scratchDir } from '../../../../test/support/scratch.ts'
import { localWorkspace } from '../../../workspace/index.ts'
import { FileSearch, mentionAtEnd } from './files.ts'

test('finds files beyond the first page of a large folder, whatever characters their names have', async () => {
  const crowd = Array.from({ length: 300 }, (_, index) => `a/${'a'.repeat(200)}${index}`)
  const wanted = {
    '@readme': 'z/README.md',
    '@usrcard': 'z/ui/UserCard.tsx',
    '@z/ui/card': 'z/ui/UserCard.tsx',
    '@"Été 20': 'z/Été 2020.txt',
    '@日本': 'z/日本語.md',
    '@(auth)/[id]': 'z/(auth)/[id].tsx',
    '@zebras': 'z/zebras/',
    '@z/zebras/': 'z/zebras/one',
    [`@${'a'.repeat(30)}b`]: undefined,
  }
  const files = [
    ...crowd,
    'zoo',
    'deep/er/still',
    ...Object.values(wanted).filter((path) => path && !path.endsWith('/')),
  ]
  const worktree = scratchDir(Object.fromEntries(files.map((path) => [path, ''])))
  for (const [typed, path] of Object.entries(wanted)) {
    const [search, mention] = [new FileSearch(localWorkspace, worktree), mentionAtEnd(`see ${typed}`)]
    await search.search(mention.query, new AbortController().signal, () => {})
    expect([typed, search.suggestions(mention).items[0]?.label]).toEqual([typed, path])
  }
  const [search, mention] = [new FileSearch(localWorkspace, worktree), mentionAtEnd('@')]
  await search.search(mention.query, new AbortController().signal, () => {})
  expect(search.suggestions(mention).items.map(({ label }) => label)).toEqual(['a/', 'deep/', 'z/', 'zoo'])
})
