import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'

const PAGES = ['.', 'docs'].flatMap((folder) =>
  readdirSync(folder).flatMap((name) => (name.endsWith('.md') ? join(folder, name) : [])),
)
const read = (path) => readFileSync(path, 'utf8')

test('the TypeScript in the docs, the examples and the scripts type-checks against the built package', () => {
  // Inside the package, so that `belay-agent` resolves to it.
  const folder = 'test/docs/.blocks'
  mkdirSync(folder, { recursive: true })
  onTestFinished(() => rmSync(folder, { recursive: true }))
  const blocks = PAGES.flatMap((page) =>
    [...read(page).matchAll(/^```(tsx?)\n([\s\S]*?)^```/gm)].map(([, type, code], n) => [
      `${page.replace('/', '-')}.${n}.${type}`,
      code,
    ]),
  )
  expect(blocks.length).toBeGreaterThan(20)
  for (const [name, code] of blocks) writeFileSync(join(folder, name), code)
  const { stdout, status } = spawnSync('npx', ['tsc', '--project', 'test/docs'], { encoding: 'utf8' })
  expect([stdout, status]).toEqual(['', 0])
}, 240_000)

test.each(PAGES)('the links in %s lead somewhere', (page) => {
  const anchorsOf = (path) =>
    [...read(path).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    )
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, file, anchor]) => {
    const path = file ? join(dirname(page), file) : page
    return !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor))
  })
  expect(broken.map(([link]) => link)).toEqual([])
})

test('the API reference names every value that is exported', async () => {
  const reference = read('docs/api.md')
  for (const file of readdirSync('src/exports')) {
    const names = Object.keys(await import(`../src/exports/${file.replace('.ts', '')}.ts`))
    expect(names.filter((name) => !new RegExp(`\`(new )?${name}\\b`).test(reference))).toEqual([])
  }
})
