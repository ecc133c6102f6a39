// What undo costs, beside `git add -A` and `git write-tree` into a side repository. Arguments: numbers of files.
import { execFileSync } from 'node:child_process'
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { devNull, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { LocalFileSystemRuntime, SnapshotService, type SnapshotTracker } from '../src/exports/snapshot.ts'
import { median, printTarget, printTimings, sample, time } from './support.ts'

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [1_000, 10_000, 100_000]
const env = { ...process.env, GIT_CONFIG_GLOBAL: devNull }

/** Twenty files to a folder, three folders deep. */
const pathOf = (n: number): string =>
  `p${Math.floor(n / 4000)}/m${Math.floor(n / 200) % 20}/d${Math.floor(n / 20) % 10}/f${n}.ts`

/** From 0.5 to 6 KB. */
function textOf(n: number): string {
  const line = (at: number): string =>
    `export const value${at} = compute(${n}, '${(n * 7919 * (at + 1)).toString(36)}')\n`
  return Array.from({ length: 10 + (n % 110) }, (_, at) => line(at)).join('')
}

async function measure(files: number, dir: string): Promise<void> {
  const worktree = join(dir, 'worktree')
  const git = (...args: string[]): unknown => execFileSync('git', args, { cwd: worktree, env })
  for (let n = 0; n < files; n++) {
    if (n % 20 === 0) mkdirSync(dirname(join(worktree, pathOf(n))), { recursive: true })
    writeFileSync(join(worktree, pathOf(n)), textOf(n))
  }
  writeFileSync(join(worktree, '.gitignore'), 'node_modules/\ndist/\n*.log\n.env\n')
  git('init', '-q')
  // Straight into a pack, as after a clone.
  git('-c', 'core.bigFileThreshold=1', 'add', '-A')
  git('-c', 'user.name=a', '-c', 'user.email=a@a', '-c', 'gc.auto=0', 'commit', '-qm', 'first')

  let longestHold = 0
  const watched = async (work: () => Promise<unknown>): Promise<number> => {
    const delay = monitorEventLoopDelay({ resolution: 1 })
    delay.enable()
    const ms = await time(work)
    delay.disable()
    longestHold = Math.max(longestHold, delay.max / 1e6)
    return ms
  }

  let stores = 0
  let side = ''
  let fileSystem: LocalFileSystemRuntime | undefined
  let tracker!: SnapshotTracker
  const gitSnapshot = (): void => {
    git('--git-dir', side, '--work-tree', '.', 'add', '-A')
    git('--git-dir', side, 'write-tree')
  }
  const first = await sample(
    {
      'git, first snapshot': () => {
        side = join(dir, `side-${stores++}`)
        git('init', '-q', '--bare', side)
        return time(gitSnapshot)
      },
      'first snapshot': async () => {
        await fileSystem?.close()
        fileSystem = new LocalFileSystemRuntime({ root: join(dir, `root-${stores++}`) })
        tracker = new SnapshotService(fileSystem).tracker(fileSystem.snapshotState({ worktree }), 'bench')
        return watched(() => tracker.lastTree())
      },
    },
    { rounds: files > 10_000 ? 1 : 3 },
  )

  let edits = 0
  const nextPath = (): string => pathOf((++edits * 997) % files)
  const edit = (path: string): void => appendFileSync(join(worktree, path), `// ${edits}\n`)
  const step = async (): Promise<void> => {
    const path = nextPath()
    await tracker.lastTree()
    const baseline = await tracker.baseline([path])
    edit(path)
    await tracker.changesSince([baseline])
    await tracker.lastTree()
  }
  const later = await sample(
    {
      'git, one edit': () => {
        edit(nextPath())
        return time(gitSnapshot)
      },
      'full pass, one edit': () => {
        edit(nextPath())
        return watched(() => tracker.track())
      },
      'step with one declared edit': () => watched(step),
    },
    { rounds: 21, warmup: 3 },
  )
  const revert = async (): Promise<number> => {
    const paths = Array.from({ length: 100 }, nextPath)
    const baseline = await tracker.baseline(paths)
    paths.forEach(edit)
    const patch = await tracker.changesSince([baseline])
    return watched(async () => tracker.apply((await tracker.planUndo([patch])).changes))
  }
  const samples = { ...first, ...later, ...(await sample({ 'revert of 100 files': revert }, { rounds: 5 })) }
  await fileSystem?.close()

  printTimings(`${files} files`, samples)
  if (files < 10_000) return
  const faster = (target: string, ours: number[], gits: number[], least: number): void => {
    const ratio = median(gits) / median(ours)
    printTarget(target, `${ratio.toFixed(1)} times`, ratio >= least)
  }
  faster('a step is 30 times cheaper than git', later['step with one declared edit'], later['git, one edit'], 30)
  faster('a full pass is no slower than git', later['full pass, one edit'], later['git, one edit'], 1)
  faster('the first snapshot is 3 times faster', first['first snapshot'], first['git, first snapshot'], 3)
  const reverting = median(samples['revert of 100 files'])
  printTarget('100 files are reverted in under 250 ms', `${reverting.toFixed(0)} ms`, reverting < 250)
  printTarget('the event loop is never held for over 25 ms', `${longestHold.toFixed(1)} ms`, longestHold <= 25)
}

for (const files of sizes) {
  const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
  try {
    await measure(files, dir)
  } finally {
    rmSync(dir, { recursive: true, force: true })
  }
}
