import { execFileSync, execSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { callTool, scratchDir } from '../../../test/support/scratch.ts'
import { globTool } from './glob.ts'
import { grepTool } from './grep.ts'

const glob = globTool()
const grep = grepTool()

const PROJECT = {
  '.gitignore': 'dist/\n',
  '.git/config': 'needle',
  '.ci/run': 'needle\n',
  'app/(auth)/[id].tsx': '',
  'dist/a.ts': 'needle\n',
  'src/a.ts': 'one\nNeedle()\nthree\n--flag\n',
  'src/é b/c.ts': '\uFEFFneedle\r\nend\r\n',
}
const found = async (tool, args, files = PROJECT) => (await callTool(tool, scratchDir(files), args)).content

test.each([
  [{ pattern: '*.ts' }, 'src/a.ts\nsrc/é b/c.ts'],
  [{ pattern: './src/*.{ts,js}' }, 'src/a.ts'],
  [{ pattern: '*/*.ts', path: 'src' }, 'src/é b/c.ts'],
  [{ pattern: '*', path: 'dist' }, 'dist/a.ts'],
  [{ pattern: '.*/*' }, '.ci/run'],
  [{ pattern: 'app/(auth)/*' }, 'app/(auth)/[id].tsx'],
  [{ pattern: '[id].tsx' }, 'app/(auth)/[id].tsx'],
  [{ pattern: '*.@(tsx|jsx)' }, 'app/(auth)/[id].tsx'],
  [{ pattern: '*.py' }, 'No files match.'],
])('glob %j', async (args, expected) => {
  expect(await found(glob, args)).toBe(expected)
})

test.each([
  [{ pattern: '^needle$' }, '.ci/run:1:needle\nsrc/é b/c.ts:1:needle'],
  [{ pattern: 'needle', glob: '!*.ts' }, '.ci/run:1:needle'],
  [{ pattern: 'needle(', literal: true, ignoreCase: true }, 'src/a.ts:2:Needle()'],
  [{ pattern: '--flag', context: 1 }, 'src/a.ts:3-three\nsrc/a.ts:4:--flag'],
  [{ pattern: 'needle', path: 'dist/a.ts' }, 'dist/a.ts:1:needle'],
  [{ pattern: 'absent' }, 'No matches.'],
])('grep %j', async (args, expected) => {
  expect(await found(grep, args)).toBe(expected)
})

test('a bad pattern or path names its fault', async () => {
  await expect(found(grep, { pattern: 'a(' })).rejects.toThrow('unclosed group')
  await expect(found(grep, { pattern: 'a', path: 'nowhere' })).rejects.toMatchObject({ code: 'not-found' })
  await expect(found(glob, { pattern: '../*' })).rejects.toMatchObject({ code: 'invalid-glob' })
})

test('a binary file neither shows its bytes nor hides the matches after it', async () => {
  const files = { a: 'needle\0', b: `needle\n${'x\n'.repeat(100_000)}\0`, c: 'needle\n' }
  expect(await found(grep, { pattern: 'needle' }, files)).toBe('b:1:needle\nc:1:needle')
  expect(await found(grep, { pattern: 'needle', path: 'a' }, files)).toMatch(/^\[.*binary file matches.*\]$/)
})

test('a flood of matches ends at 500 lines, and says so', async () => {
  const lines = (await found(grep, { pattern: 'x' }, { f: 'x\n'.repeat(500_000) })).split('\n')
  expect(lines.slice(499)).toEqual(['f:500:x', '[There are more. Narrow the pattern or the path.]'])
})

test('a .gitignore above the repository hides nothing in it', async () => {
  const project = join(scratchDir({ '.gitignore': '*\n', 'project/a.ts': 'needle\n' }), 'project')
  execFileSync('git', ['init', '--quiet', project])
  expect((await callTool(grep, project, { pattern: 'needle' })).content).toBe('a.ts:1:needle')
})

test('.gitignore counts in a folder that is no repository', async () => {
  expect(await found(glob, { pattern: '*.js' }, { '.gitignore': 'b.js', 'a.js': '', 'b.js': '' })).toBe('a.js')
})

test('a file that cannot be read is a remark, not a failure', async () => {
  const dir = scratchDir()
  // A path past the system's limit, which not even root can open.
  execSync(`for _ in {1..20}; do mkdir ${'d'.repeat(250)} && cd d*; done; echo needle > f`, { cwd: dir, shell: 'bash' })
  onTestFinished(() => void execSync('rm -rf d*', { cwd: dir }))
  expect((await callTool(grep, dir, { pattern: 'needle' })).content).toMatch(/^\[rg: .*ddd/)
})
