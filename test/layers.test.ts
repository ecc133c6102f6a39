import { spawnSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect, test } from 'vitest'
import { scratchDir } from './support/scratch.ts'

test.each([
  ['scope', '../messages/index.ts', true],
  ['scope', '../agent/index.ts', false],
  ['agent', '../scope/scope.ts', false],
  ['messages', 'node:fs', false],
  ['session/prompts', '../../agent/index.ts', true],
  ['session/prompts', '../../agent/loop.ts', false],
  ['cli', '../blocks/index.ts', false],
])('may src/%s import %s? %s', (folder, path, allowed) => {
  const cwd = scratchDir({
    'biome.json': readFileSync('biome.json'),
    '.gitignore': 'dist',
    [`src/${folder}/probe.ts`]: `export * from '${path}'\n`,
  })
  const { status, stderr } = spawnSync(resolve('node_modules/.bin/biome'), ['lint', 'src'], { cwd, encoding: 'utf8' })
  expect([status, stderr.includes('noRestrictedImports')]).toEqual(allowed ? [0, false] : [1, true])
})

test('importing the core loads no package but the one for ids', () => {
  const hook = `export function resolve(name, context, next) { process._rawDebug(name); return next(name, context) }`
  const program = `
    import { register } from 'node:module'
    register(${JSON.stringify(`data:text/javascript,${hook}`)})
    await import('belay-agent')`
  const { stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' })
  const packages = stderr.split('\n').filter((name) => name && !/^(\.|node:)/.test(name))
  expect(new Set(packages)).toEqual(new Set(['belay-agent', 'uuidv7']))
})

test('a cycle inside a folder is refused, even one of types alone', () => {
  const cwd = scratchDir({
    'biome.json': readFileSync('biome.json'),
    '.gitignore': 'dist',
    'src/scope/a.ts': "import type { B } from './b.ts'\nexport type A = B[]\n",
    'src/scope/b.ts': "import type { A } from './a.ts'\nexport type B = { a: A }\n",
  })
  const { status, stderr } = spawnSync(resolve('node_modules/.bin/biome'), ['lint', 'src'], { cwd, encoding: 'utf8' })
  expect([status, stderr.includes('noImportCycles')]).toEqual([1, true])
})

test('every file that the architecture page names with its folder exists', () => {
  const named = readFileSync('docs/architecture.md', 'utf8').match(/(?<=`)[a-z-]+\/[\w/-]+\.ts(?=`)/g)
  expect(named.length).toBeGreaterThan(20)
  expect(named.filter((path) => !existsSync(`src/${path}`))).toEqual([])
})
