// Belay's reader of git packs beside `git cat-file`, in the real operations on a packed store. Linux only.
// The operations run in this thread, with the methods of `Pack` replaced for each way of using git.
import { execFileSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { devNull, loadavg, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import type { PathChange } from '../src/messages/index.ts'
import { Pack } from '../src/snapshot/git/pack-reader.ts'
import { collectGarbage } from '../src/snapshot/repository/gc.ts'
import { Repository } from '../src/snapshot/repository/repository.ts'
import { Scanner } from '../src/snapshot/scan/scanner.ts'
import { Worktree } from '../src/snapshot/scan/worktree.ts'
import { type OperationContext, operations } from '../src/snapshot/worker/operations.ts'
import { FifoCatFile, prefetch, ThreadCatFile } from './cat-file.ts'
import { median, printTable, sample } from './support.ts'

const FILES = 2_000
const WAYS = ['reader', 'prefetch', 'thread', 'fifo', 'fifo, no index'] as const
type Way = (typeof WAYS)[number]

const dir = mkdtempSync(join(tmpdir(), 'belay-bench-'))
const top = join(dir, 'worktree')
process.env.GIT_CONFIG_GLOBAL = devNull
const { has, read } = Pack.prototype

/** The CPU time of this process and its ended children. The children's share is counted in ticks of 10 ms. */
function cpuMs(): number {
  const { user, system } = process.cpuUsage()
  const [childUser, childSystem] = readFileSync('/proc/self/stat', 'utf8').split(') ')[1]?.split(' ').slice(13) ?? []
  return (user + system) / 1000 + (Number(childUser) + Number(childSystem)) * 10
}

function openStore(name: string): OperationContext {
  const repository = new Repository(join(dir, name), 'bench')
  const limits = { maxFileBytes: 2 ** 26, maxFiles: 500_000, maxTotalBytes: 2 ** 31 }
  const worktree = new Worktree(top, repository.objects, { root: dir, limits }, [])
  return { repository, worktree, scanner: new Scanner(worktree, { skip: [], cover: [] }), owner: 'bench', touched: [] }
}

const pathOf = (n: number): string => `m${Math.floor(n / 200)}/d${Math.floor(n / 20) % 10}/f${n}.ts`

/** Writes the first `count` files, of 0.5 to 6 KB. Versions differ in one line, so git packs them as deltas. */
function writeFiles(count: number, version: number): void {
  for (let n = 0; n < count; n++) {
    const line = (at: number): string =>
      `export const value${at} = compute(${n}, '${(n * 7919 * (at + 1)).toString(36)}')\n`
    mkdirSync(dirname(join(top, pathOf(n))), { recursive: true })
    const lines = Array.from({ length: 10 + (n % 110) }, (_, at) => line(at))
    writeFileSync(join(top, pathOf(n)), `// version ${version}\n${lines.join('')}`)
  }
}

/** Runs one operation, as the worker thread would. */
type Run = <T>(operation: () => T) => T

interface Case {
  rounds: number
  /** Not timed. Returns the store to work on. */
  prepare(): OperationContext
  work(context: OperationContext, run: Run): void
}

/** Git processes that are already running on the packed store, so that their start is not timed. */
interface Running {
  repository: string
  fifo: FifoCatFile
  thread: ThreadCatFile
}

/** Returns the row of one case. */
async function measure(
  name: string,
  { rounds, prepare, work }: Case,
  running: Running,
): Promise<Record<string, string>> {
  // A trial run finds what each operation reads. No real prefetch could know that so well, so this flatters git.
  const needs: Set<string>[] = []
  const trial = prepare()
  Pack.prototype.read = function (this: Pack, hash: Buffer): Buffer | undefined {
    if (this.has(hash)) needs.at(-1)?.add(hash.toString('hex'))
    return read.call(this, hash)
  }
  work(trial, (operation) => {
    needs.push(new Set())
    return trial.repository.use(operation)
  })
  Object.assign(Pack.prototype, { has, read })

  const cpu = new Map<Way, number[]>(WAYS.map((way) => [way, []]))
  const once = async (way: Way): Promise<number> => {
    const context = prepare()
    const { path } = context.repository
    let ownFifo: FifoCatFile | undefined
    const fifo = (): FifoCatFile => {
      if (path === running.repository) return running.fifo
      ownFifo ??= new FifoCatFile(path)
      return ownFifo
    }
    let fetched = new Map<string, Buffer>()
    let step = 0
    const run: Run = (operation) => {
      if (way === 'prefetch') fetched = prefetch(path, needs[step++] ?? new Set())
      return context.repository.use(operation)
    }
    if (way === 'fifo, no index') Pack.prototype.has = (hash) => fifo().has(hash)
    if (way !== 'reader') {
      Pack.prototype.read = function (this: Pack, hash: Buffer): Buffer | undefined {
        if (!has.call(this, hash)) return undefined
        if (way === 'prefetch') return fetched.get(hash.toString('hex'))
        return (way === 'thread' ? running.thread : fifo()).read(hash)
      }
    }
    const totalCpuMs = (): number => running.fifo.cpuMs + running.thread.cpuMs + (ownFifo?.cpuMs ?? 0) + cpuMs()
    const cpuBefore = totalCpuMs()
    const start = performance.now()
    work(context, run)
    const ms = performance.now() - start
    cpu.get(way)?.push(totalCpuMs() - cpuBefore)
    Object.assign(Pack.prototype, { has, read })
    await ownFifo?.close()
    return ms
  }
  const cases = Object.fromEntries(WAYS.map((way) => [way, () => once(way)]))
  const wall = await sample(cases, { rounds, warmup: 1 })
  const figures = (way: Way): [number, number] => [
    median(wall[way] ?? []),
    (cpu.get(way) ?? []).slice(1).reduce((sum, ms) => sum + ms, 0) / rounds,
  ]
  const [readerMs, readerCpu] = figures('reader')
  const cell = (way: Way): string => {
    const [ms, cpuTime] = figures(way)
    if (way === 'reader') return `${ms.toFixed(1)} ms (${cpuTime.toFixed(1)})`
    return `${(ms / readerMs).toFixed(2)} (${(cpuTime / readerCpu).toFixed(2)})`
  }
  return { case: name, ...Object.fromEntries(WAYS.map((way) => [way, cell(way)])) }
}

try {
  writeFiles(FILES, 0)
  const script = 'git init -q && git add -A && git -c user.name=a -c user.email=a@a commit -qm first && git gc -q'
  execFileSync('sh', ['-c', script], { cwd: top })
  const store = openStore('store')
  const step = (count: number, version: number, run: Run): PathChange[] => {
    const baseline = run(() => operations.baseline(store))
    writeFiles(count, version)
    return run(() => operations.changesSince(store, [baseline])).changes
  }
  const patches = [1, 100, FILES].map((count) => {
    writeFiles(FILES, 0)
    return step(count, 1, (operation) => store.repository.use(operation))
  })
  writeFiles(FILES, 0)
  collectGarbage(store.repository, () => {})

  const cases: Record<string, Case> = {}
  let stores = 0
  cases['first snapshot'] = {
    rounds: 9,
    prepare: () => openStore(`first-${stores++}`),
    work: (context, run) => run(() => operations.track(context)),
  }
  cases['shell step, one edit'] = {
    rounds: 21,
    prepare: () => {
      writeFiles(1, 0)
      return store
    },
    work: (_, run) => step(1, 1, run),
  }
  for (const changes of patches) {
    const rounds = changes.length === FILES ? 7 : 21
    cases[`diff of ${changes.length}`] = {
      rounds,
      prepare: () => store,
      work: (_, run) => run(() => operations.diffChanges(store, [changes])),
    }
    cases[`undo of ${changes.length}`] = {
      rounds,
      prepare: () => {
        writeFiles(changes.length, 1)
        return store
      },
      work: (_, run) => {
        const plan = run(() => operations.planUndo(store, [{ changes }]))
        run(() => operations.apply(store, plan.changes))
      },
    }
  }

  const { path } = store.repository
  const running = { repository: path, fifo: new FifoCatFile(path), thread: new ThreadCatFile(path) }
  const rows: Record<string, string>[] = []
  try {
    for (const [name, one] of Object.entries(cases)) rows.push(await measure(name, one, running))
  } finally {
    await Promise.all([running.fifo.close(), running.thread.close()])
  }
  console.log(`\nMedian time (mean CPU, with git's), as ratios to the reader. Load ${loadavg()[0]?.toFixed(1)}.\n`)
  printTable(rows)
} finally {
  rmSync(dir, { recursive: true, force: true })
}
