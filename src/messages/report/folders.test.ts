import { expect, it } from 'vitest'
import { foldedNames, groupByFolder } from './folders.ts'

const many = (count: number, pathAt: (at: number) => string) => Array.from({ length: count }, (_, at) => pathAt(at))
const installed = many(600, (at) => `app/node_modules/p${at % 60}/f${at}.js`)

it('folds a crowded folder in its place, and leaves the files beside it', () => {
  expect(foldedNames(['app/a.ts', ...installed, 'app/src/b.ts'])).toEqual([
    'app/a.ts',
    'app/node_modules/ (600 files)',
    'app/src/b.ts',
  ])
})

it('folds neither a folder of fifty files nor the top folder', () => {
  const paths = [...many(50, (at) => `src/${at}`), ...many(80, String), ...many(80, (at) => `/${at}`)]
  expect(foldedNames(paths)).toEqual(paths)
})

it('keeps kinds apart', () => {
  const groups = groupByFolder([...installed, 'app/node_modules/odd'], {
    pathOf: (path) => path,
    kindOf: (path) => String(path.endsWith('odd')),
  })
  expect(groups.map(({ items }) => items.length)).toEqual([600, 1])
})

it('unfolds an opened folder and those above it, but no crowded one inside', () => {
  const paths = [...installed, ...many(70, (at) => `app/node_modules/big/${at}`)]
  const groups = groupByFolder(paths, { pathOf: (path) => path, opened: ['app/node_modules'] })
  expect([groups.length, groups.flatMap(({ folder }) => folder ?? [])]).toEqual([601, ['app/node_modules/big']])
})
