import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect, test } from 'vitest'
import { scratchDir } from './support/scratch.ts'

test.each([
  ['scope', '../messages/index.ts', true],
  ['scope', '../agent/index.ts', false],
  ['agent', '../scope/scope.ts', false],
  ['messages', 'node:fs', false],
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
