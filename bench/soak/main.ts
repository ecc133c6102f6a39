// Random work on two long-lived runtimes, one for each way of recording. docs/benchmarks.md has the method.
//   npm run soak -- [--minutes 10] [--seed 1]
//   npm run soak -- --replay project:log:1000042
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { buildTemplate } from '../../test/undo/property/template.ts'
import { printTarget } from '../support.ts'
import { Chat } from './chat/chat.ts'
import { withinMinutes } from './checks.ts'
import { printCounts } from './counts.ts'
import type { Episode } from './episode.ts'
import { type Levels, measureLevels, printLevels } from './levels.ts'
import { commandsIn } from './processes.ts'
import { Project } from './project/project.ts'
import { INJECTED_FAULT, RECORDINGS, type Rig, startRig } from './rig.ts'

/** A round lasts until its last project has ended, so a short run has fewer. */
const ROUNDS = 12
const MIN_ROUNDS = 3
/** What each runtime works on at once. */
const LANES = ['project', 'project', 'chat']

const { values } = parseArgs({
  options: {
    minutes: { type: 'string', default: '10' },
    seed: { type: 'string', default: '1' },
    replay: { type: 'string' },
  },
})
const [minutes, seed] = [Number(values.minutes), Number(values.seed)]
const replay = values.replay?.match(/^(project|chat):(log|compare):(\d+)$/)
if (!(minutes > 0) || !Number.isInteger(seed) || seed < 0 || replay === null) {
  console.error('Usage: npm run soak -- [--minutes 10] [--seed 1] [--replay project|chat:log|compare:SEED]')
  process.exit(2)
}

// The first stack trace would parse every source map, which adds 15 MB to the heap.
process.setSourceMapsEnabled(replay !== undefined)

const root = realpathSync(mkdtempSync(join(tmpdir(), 'belay-soak-')))
const copyTemplate = buildTemplate(root)
const rigs = await Promise.all(RECORDINGS.map((recording) => startRig(recording, root)))
const failures: string[] = []
let nextSeed = seed * 1_000_000

function report(name: string, error: unknown, steps: string[] = []): void {
  failures.push(name)
  console.error(`\nBROKEN: ${[name, ...steps].join('\n  ')}\n${error instanceof Error ? error.stack : error}\n`)
}
process.on('unhandledRejection', (error) => report('an unhandled rejection', error))
process.on('warning', (warning) => warning.message.includes(INJECTED_FAULT) || report('a warning', warning))

function newEpisode(kind: string, rig: Rig, seed: number): Episode {
  if (kind === 'chat') return new Chat(rig, seed)
  const worktree = join(root, `project-${seed}`)
  copyTemplate(worktree)
  return new Project(rig, seed, worktree)
}

async function play(kind: string, rig: Rig, seed: number): Promise<string[]> {
  const episode = newEpisode(kind, rig, seed)
  const fail = (error: unknown): void => report(`${kind}:${rig.recording}:${seed}`, error, episode.steps)
  await withinMinutes(5, episode.play()).catch(fail)
  await withinMinutes(1, episode.cleanUp()).catch(fail)
  return episode.steps
}

async function soak(): Promise<void> {
  const began = performance.now()
  const levels: Levels[] = []
  while (performance.now() < began + minutes * 60_000 || levels.length < MIN_ROUNDS) {
    const end = performance.now() + (minutes * 60_000) / ROUNDS
    const lane = async (kind: string, rig: Rig): Promise<void> => {
      do await play(kind, rig, nextSeed++)
      while (performance.now() < end)
    }
    await Promise.all(rigs.flatMap((rig) => LANES.map((kind) => lane(kind, rig))))
    for (const { runtime } of rigs) await runtime.gc()
    levels.push(measureLevels())
    console.error(`Round ${levels.length}: ${failures.length} broken, ${JSON.stringify(levels.at(-1))}`)
  }
  console.log(`\nSeed ${seed}, ${Math.round((performance.now() - began) / 1000)} seconds\n`)
  printCounts(rigs)
  console.log()
  printLevels(levels)
}

if (replay) {
  const [, kind = '', recording, seed] = replay
  for (const rig of rigs) if (rig.recording === recording) console.log((await play(kind, rig, Number(seed))).join('\n'))
} else await soak()

for (const { runtime, store } of rigs) {
  await runtime.close()
  await store.close()
}
const left = commandsIn(root)
rmSync(root, { recursive: true })
printTarget(
  'no process is left',
  `${left.length} left${left.map((command) => `; ${command}`).join('')}`,
  left.length === 0,
)
printTarget('no promise is broken', `${failures.length} broken`, failures.length === 0)
for (const name of new Set(failures)) if (name.includes(':')) console.log(`  npm run soak -- --replay ${name}`)
