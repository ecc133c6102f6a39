// How long the command takes to start, beside the released version. It needs util-linux's `script` for a terminal.
// Build first, then: npx tsx bench/start.ts [another built checkout] [rounds]
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { commandLine } from '../src/cli/shell-words.ts'
import { releasedCheckout } from '../test/released/released-code.ts'
import { commitAll, fill } from './checkout.ts'
import { median, printTarget, printTimings, sample, time } from './support.ts'

const [earlier, rounds = '21'] = process.argv.slice(2)

const current = fileURLToPath(new URL('..', import.meta.url))
const scratch = mkdtempSync(join(tmpdir(), 'belay-bench-'))
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))

const before = earlier ? resolve(earlier) : releasedCheckout()
const project = join(scratch, 'project')
fill(project, 'src', 20)
writeFileSync(join(project, 'AGENTS.md'), 'Run the tests.\n')
commitAll(project)

const belayOf = (checkout: string): string => join(checkout, 'dist/cli/bin.js')
/** The home folder has no configuration. Each build has its own data folder. */
const optionsFor = (checkout: string): { cwd: string; env: NodeJS.ProcessEnv } => ({
  cwd: join(project, 'src'),
  env: { PATH: process.env.PATH, TERM: 'xterm', HOME: join(scratch, checkout === current ? 'home' : 'earlier-home') },
})

function help(checkout: string): Promise<number> {
  return time(() => execFileSync(process.execPath, [belayOf(checkout), '--help'], optionsFor(checkout)))
}

/** No prompt is sent, so the address is never called. */
async function firstPrompt(checkout: string): Promise<number> {
  const model = ['--model', 'openai-compatible/none', '--base-url', 'http://model.invalid']
  const line = commandLine([process.execPath, belayOf(checkout), ...model])
  const start = performance.now()
  const chat = spawn('script', ['-qfc', line, '/dev/null'], optionsFor(checkout))
  const closed = once(chat, 'close')
  let [screen, took] = ['', Number.NaN]
  for await (const text of chat.stdout.setEncoding('utf8')) {
    screen += text
    if (!Number.isNaN(took) || !screen.includes('›')) continue
    took = performance.now() - start
    chat.stdin.write('\x04')
  }
  await closed
  if (Number.isNaN(took)) throw new Error(`The chat showed no prompt:\n${screen}`)
  return took
}

for (const [title, measure] of Object.entries({ 'belay --help': help, "The chat's first prompt": firstPrompt })) {
  const samples = await sample(
    { now: () => measure(current), before: () => measure(before) },
    { rounds: Number(rounds), warmup: 1 },
  )
  const ratio = median(samples.now) / median(samples.before)
  printTimings(title, samples)
  printTarget('no slower than before', `ratio ${ratio.toFixed(2)}`, ratio <= 1)
}
