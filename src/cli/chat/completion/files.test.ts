import { expect, test } from 'vitest'
import { scratchDir } from '../../../../test/support/scratch.ts'
import { localWorkspace } from '../../../workspace/index.ts'
import { FileList, mentionAtEnd } from './files.ts'

test('finds files in a folder whose list is longer than a tool result, whatever characters their names have', async () => {
  const crowd = Array.from({ length: 300 }, (_, index) => `a/${'a'.repeat(200)}${index}`)
  const wanted = {
    '@readme': 'z/README.md',
    '@usrcard': 'z/ui/UserCard.tsx',
    '@z/ui/card': 'z/ui/UserCard.tsx',
    '@"Été 20': 'z/Été 2020.txt',
    '@ete20': 'z/Été 2020.txt',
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
  const list = await FileList.of(localWorkspace, worktree, new AbortController().signal)
  const labelsFor = (typed) => list.suggestions(mentionAtEnd(`see ${typed}`)).items.map(({ label }) => label)
  for (const [typed, path] of Object.entries(wanted)) expect([typed, labelsFor(typed)[0]]).toEqual([typed, path])
  expect(labelsFor('@')).toEqual(['a/', 'deep/', 'z/', 'zoo'])
})

test('finds a long path that holds the query among thousands that only have its letters, also after a deletion', () => {
  const crowd = Array.from({ length: 5_000 }, (_, index) => `m/a/i/n${index}`)
  const list = new FileList([...crowd, 'some/very/deep/folder/main.ts'])
  const best = (typed) => list.suggestions(mentionAtEnd(typed)).items[0]?.label
  expect(['@main', '@mainz', '@main'].map(best)).toEqual([
    'some/very/deep/folder/main.ts',
    undefined,
    'some/very/deep/folder/main.ts',
  ])
})
