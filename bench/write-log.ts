// What the write log costs a command, and what the worktree's size costs a turn. Pass `size` or `cost` for one half.
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Agent } from 'belay-agent'
import { createRuntime, type Session } from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
import { commitAll, fill, git } from './checkout.ts'
import { median, printTarget, printTimings, sample, time } from './support.ts'

const [SMALL, LARGE, PACKED] = [20, 20_000, 30_000]
const STEPS = 20

type Call = { name: string; args: Record<string, unknown> }

const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
const shell = (command: string): Call => ({ name: 'shell', args: { command } })
/** The calls of the turn that is running, one for each step. */
let calls: Call[] = []
let askedAt: number[] = []
const model = scriptedModel(() => {
  const call = calls[askedAt.push(performance.now()) - 1]
  return call ? { calls: [call] } : 'Done.'
})
const agent = new Agent({ model, tools: workspaceTools() })
const runtime = await createRuntime({ agent, dataDir: join(dir, 'data'), recording: 'log' })

/** Runs a turn. A step's time is from one request to the model to the next. */
async function turn(session: Session, steps: Call[]): Promise<{ step: number; first: number; whole: number }> {
  calls = steps
  askedAt = []
  const started = performance.now()
  const { status, messages } = await (await session.prompt('Go')).result
  const whole = performance.now() - started
  const failed = messages
    .flatMap(({ parts }) => parts)
    .find((part) => part.type === 'tool' && part.status !== 'succeeded')
  if (status !== 'completed' || failed) throw new Error(`The turn failed: ${JSON.stringify(failed ?? status)}`)
  const [first = 0, second = 0] = askedAt
  return { step: ((askedAt.at(-1) ?? 0) - first) / steps.length, first: second - started, whole }
}

/** A preview waits for the passes that the turn left running, so that they do not fall on the next sample. */
async function timed(worktree: string | undefined, steps: Call[]): ReturnType<typeof turn> {
  const session = await runtime.createSession({ worktree })
  const times = await turn(session, steps)
  await session.previewRevert({ messageId: (await session.messages())[0]?.id })
  return times
}

function checkout(name: string, files: number): string {
  const worktree = join(dir, name)
  fill(worktree, 'src', files)
  commitAll(worktree)
  return worktree
}

function gitPass(worktree: string, gitDir: string): Promise<number> {
  git(dir, 'init', '-q', '--bare', gitDir)
  return time(() => {
    for (const command of [['add', '-A'], ['write-tree']])
      git(worktree, '--git-dir', gitDir, '--work-tree', worktree, ...command)
  })
}

function printShare(what: string, added: number, whole: number, share: number): void {
  const measured = `${added.toFixed(1)} ms, against git's ${whole.toFixed(0)}`
  printTarget(`the tree's size adds at most 1/${share} of git's to ${what}`, measured, added <= whole / share)
}

async function measureSize(): Promise<void> {
  const [small, large] = [checkout('small', SMALL), checkout('large', LARGE)]
  let count = 0
  const steps = (call: () => Call): Call[] => Array.from({ length: STEPS }, call)
  const commands = (): Call[] => steps(() => shell(`echo ${count++} >> src/d0/f0.ts`))
  const edits = (): Call[] => steps(() => ({ name: 'write', args: { path: 'src/d0/f1.ts', content: `${count++}\n` } }))
  const samples = await sample(
    {
      'shell step, small': async () => (await timed(small, commands())).step,
      'shell step, large': async () => (await timed(large, commands())).step,
      'edit step, small': async () => (await timed(small, edits())).step,
      'edit step, large': async () => (await timed(large, edits())).step,
      git: () => {
        writeFileSync(join(large, 'src/d0/f2.ts'), `${count++}\n`)
        return gitPass(large, join(dir, 'side'))
      },
    },
    { rounds: 9, warmup: 1 },
  )
  printTimings(`A step in a checkout of ${SMALL} files, and of ${LARGE}`, samples)
  const added = (name: 'shell' | 'edit'): number =>
    median(samples[`${name} step, large`]) - median(samples[`${name} step, small`])
  printShare('a shell step', added('shell'), median(samples.git), 10)
  printShare('an edit step', added('edit'), median(samples.git), 30)

  // Under a new name, a worktree has no snapshots yet.
  const firstCall = async (worktree: string): Promise<number> => {
    const renamed = `${worktree}-${count++}`
    execFileSync('mv', [worktree, renamed])
    const { first } = await timed(renamed, commands().slice(0, 1))
    execFileSync('mv', [renamed, worktree])
    return first
  }
  const firsts = await sample(
    {
      small: () => firstCall(small),
      large: () => firstCall(large),
      git: () => gitPass(large, join(dir, `side-${count++}`)),
    },
    { rounds: 3 },
  )
  printTimings('From the first prompt in a worktree to the end of its first call', firsts)
  printShare('the first call', median(firsts.large) - median(firsts.small), median(firsts.git), 10)
}

async function measureCost(): Promise<void> {
  const [source, worktree, clock] = [join(dir, 'source'), join(dir, 'cost'), join(dir, 'clock')]
  fill(source, 'packed', PACKED)
  execFileSync('tar', ['-cf', join(dir, 'packed.tar'), '-C', source, 'packed'])
  mkdirSync(worktree)
  // A session without a worktree records nothing.
  const places = { plain: undefined, logged: worktree }

  const nothing = Array.from({ length: STEPS }, () => shell('true'))
  const steps = await sample(
    {
      plain: async () => (await timed(undefined, nothing)).step,
      logged: async () => (await timed(worktree, nothing)).step,
    },
    { rounds: 15, warmup: 2 },
  )
  printTimings('A step that runs true', steps)
  const added = median(steps.logged) - median(steps.plain)
  printTarget('the log adds at most 3 ms to true', `${added.toFixed(1)} ms`, added <= 3)

  const unpack = `tar -xf ${dir}/packed.tar`
  const commands = [
    {
      name: 'reading',
      command: `grep -rc value ${source} ${source} ${source} > /dev/null`,
      before: 'true',
      limit: 1.05,
      rounds: 15,
    },
    { name: 'unpacking', command: unpack, before: 'rm -rf packed', limit: 2, rounds: 5 },
    { name: 'deleting', command: 'rm -rf packed', before: `[ -d packed ] || ${unpack}`, limit: 4, rounds: 5 },
  ]
  for (const { name, command, before, limit, rounds } of commands) {
    const wholes: number[] = []
    const run = (way: keyof typeof places) => async (): Promise<number> => {
      execFileSync('sh', ['-c', `${before}; sync`], { cwd: worktree })
      const script = `cd ${worktree}; TIMEFORMAT=%R; { time ${command}; } 2> ${clock}`
      const { whole } = await timed(places[way], [shell(script)])
      if (way === 'logged') wholes.push(whole)
      return Number(readFileSync(clock, 'utf8')) * 1_000
    }
    const samples = await sample({ plain: run('plain'), logged: run('logged') }, { rounds })
    printTimings(`A command that is ${name} ${PACKED} files`, { ...samples, 'the logged turn, with its patch': wholes })
    const ratio = median(samples.logged) / median(samples.plain)
    printTarget(`${name} takes at most ${limit} times as long`, `${ratio.toFixed(2)} times`, ratio <= limit)
  }
}

try {
  if (process.argv[2] !== 'cost') await measureSize()
  if (process.argv[2] !== 'size') await measureCost()
} finally {
  await runtime.close()
  rmSync(dir, { recursive: true, force: true })
}
