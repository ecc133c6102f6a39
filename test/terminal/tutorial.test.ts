// Follows docs/tutorial.md, with the commands, the program and the output as they stand on that page.
import { execFile } from 'node:child_process'
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { environment } from '../support/cli.ts'
import { scratchDir } from '../support/scratch.ts'
import { hasTmux, startPane } from '../support/tmux.ts'

const SECTIONS = readFileSync('docs/tutorial.md', 'utf8').split(/^## /m)
const blocks = (section, language) =>
  [...SECTIONS[section].matchAll(/^```(\w+)\n([\s\S]*?)^```/gm)].flatMap(([, type, text]) =>
    type === language ? text : [],
  )

/** Leaves out what differs between runs and systems: commit ids, and the notes on what an undo could watch. */
const comparable = (text) =>
  text
    .replace(/\b[\da-f]{7}\b/g, 'COMMIT')
    .replace(/^ {2}(Not watched|\(\?\)| {4}To ).*\n| \(\?\)$/gm, '')
    .trimEnd()

async function shell(commands, cwd) {
  const env = environment({ HOME: scratchDir(), TMPDIR: scratchDir(), npm_config_offline: 'true' })
  return (await promisify(execFile)('bash', ['-ec', `shopt -s expand_aliases\n${commands}`], { cwd, env })).stdout
}

test.skipIf(!hasTmux)('the terminal chat shows what the tutorial says', async () => {
  const [, start, edit] = blocks(2, 'sh')
  const [stopped, preview, merged, cart, restored] = blocks(2, 'text')
  const pane = startPane(start.trim().split(' ').slice(1), { columns: 200, rows: 50 })
  const shows = (block) => expect.poll(() => comparable(`${pane.text()}\n`)).toContain(comparable(block))
  const [, folder] = /^Belay · .* · (.*)/.exec(await pane.shows('›'))
  async function turn(prompt, lastWords) {
    expect(SECTIONS[2]).toContain(`\`${prompt}\``)
    pane.send(prompt)
    await expect.poll(pane.text).toMatch(new RegExp(`${lastWords}[^]*Tokens`))
  }

  // The build would end by itself within seconds, which on a busy machine can be before Ctrl+C arrives.
  const build = join(folder, 'build.mjs')
  const script = readFileSync(build, 'utf8')
  writeFileSync(build, `${script}await setTimeout(600_000)\n`)
  pane.send('run the slow build')
  await pane.shows('built part')
  pane.press('C-c')
  await shows(stopped)
  writeFileSync(build, script)
  await turn('what happened?', 'I was told')

  await turn('run git reset --hard', 'both are back')
  pane.press('Escape')
  await pane.shows('Esc again')
  pane.press('Escape')
  await shows(preview)
  pane.press('Enter')
  await expect.poll(pane.text).toMatch(/Files and chat.*Would undo/s)
  pane.press('Enter')
  await expect.poll(pane.text).toMatch(/Undone: .*› run git reset --hard$/s)
  pane.press('C-u')

  await turn('fix the failing test', 'the test passes')
  await shell(edit, folder)
  pane.send('/undo')
  await shows(merged)
  await expect.poll(pane.text).toMatch(/› fix the failing test$/)
  expect(await shell('cat cart.mjs', folder)).toBe(cart)
  pane.send('/trash')
  await pane.shows('To get one back')
  pane.send('/trash restore cart.mjs')
  await shows(restored)
  expect(await shell('cat cart.mjs', folder)).toMatch(/item\.quantity.*My own note/s)
  pane.press('C-d')
  await pane.shows('[exit 0]')
})

test("the tutorial's belay exec and its program print what it says", async () => {
  // This folder stands in for the clone, so that the program is not written into the repository.
  const clone = scratchDir({ 'first.mts': blocks(4, 'ts').join('') })
  mkdirSync(join(clone, 'node_modules'))
  const links = { dist: 'dist', 'node_modules/.bin': 'node_modules/.bin', 'node_modules/belay-agent': '.' }
  for (const [link, target] of Object.entries(links)) symlinkSync(resolve(target), join(clone, link))

  const [alias] = blocks(2, 'sh')
  const printed = await shell([alias, ...blocks(3, 'sh'), ...blocks(4, 'sh')].join(''), clone)
  expect(comparable(printed)).toBe(comparable([...blocks(3, 'text'), ...blocks(4, 'text')].join('')))
})
