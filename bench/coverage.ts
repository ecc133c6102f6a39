// What covering ignored files and git's state adds to a compared shell step, in a checkout with a large node_modules.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Agent } from 'belay-agent'
import { createRuntime } from 'belay-agent/session'
import { type LocalFileSystemOptions, LocalFileSystemRuntime } from 'belay-agent/snapshot'
import { scriptedModel } from 'belay-agent/testing'
import { workspaceTools } from 'belay-agent/tools'
import { commitAll, fill } from './checkout.ts'
import { median, printTarget, printTimings, sample, time } from './support.ts'

const [TRACKED, INSTALLED, BUILT] = [10_000, 30_000, 500]
const STEPS = 5
const COMMANDS = {
  'an edit': 'date +%N >> src/d0/f0.ts',
  'an edit and git status': 'date +%N >> src/d0/f0.ts; git status -s',
}

const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))

function makeCheckout(worktree: string): void {
  fill(worktree, 'src', TRACKED)
  fill(worktree, 'node_modules', INSTALLED)
  fill(worktree, 'dist', BUILT)
  writeFileSync(join(worktree, '.gitignore'), 'node_modules/\ndist/\n.env\n')
  writeFileSync(join(worktree, '.env'), 'TOKEN=secret\n')
  commitAll(worktree)
}

/** A session whose prompt is a command. Returns the time of one step, as a turn of several divided by their number. */
async function start(name: string, worktree: string, options: Omit<LocalFileSystemOptions, 'root'>) {
  const model = scriptedModel(({ prompt }) => {
    const at = prompt.findLastIndex(({ role }) => role === 'user')
    const command = JSON.parse(JSON.stringify(prompt[at]?.content))[0].text
    return prompt.length - at > 2 * STEPS ? 'Done.' : { calls: [{ name: 'shell', args: { command } }] }
  })
  const fileSystem = new LocalFileSystemRuntime({ root: join(dir, name), ...options })
  const runtime = await createRuntime({
    agent: new Agent({ model, tools: workspaceTools() }),
    dataDir: join(dir, name),
    fileSystem,
    recording: 'compare',
  })
  return {
    async step(command: string): Promise<number> {
      const session = await runtime.createSession({ worktree })
      return (await time(async () => (await session.prompt(command)).result)) / STEPS
    },
    close: () => runtime.close().then(() => fileSystem.close()),
  }
}

try {
  const worktree = join(dir, 'worktree')
  makeCheckout(worktree)
  const without = await start('without', worktree, { git: false, ignored: { skip: ['*'] } })
  const covered = await start('covered', worktree, {})
  for (const [name, command] of Object.entries(COMMANDS)) {
    const samples = await sample(
      { 'neither covered': () => without.step(command), 'both covered': () => covered.step(command) },
      { rounds: 21, warmup: 2 },
    )
    printTimings(`A shell step with ${name}`, samples)
    const ratio = median(samples['both covered']) / median(samples['neither covered'])
    printTarget('covering both adds at most a quarter', `${ratio.toFixed(2)} times`, ratio <= 1.25)
  }
  await Promise.all([without.close(), covered.close()])
} finally {
  rmSync(dir, { recursive: true, force: true })
}
