// Runs scenarios against adapters and prints the report. Progress goes to stderr.
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { findPackageJSON } from 'node:module'
import { availableParallelism, cpus } from 'node:os'
import { pathToFileURL } from 'node:url'
import { parseArgs } from 'node:util'
import { builtIn } from './adapters/index.ts'
import { forkMock, type Outcome, takeSample } from './lib/processes.ts'
import { type Report, summarize, toMarkdown } from './lib/report.ts'
import { targetsTable } from './lib/targets.ts'
import { repeats as defaultRepeats } from './scenarios/index.ts'

const USAGE = `usage: node run.ts [--only scenario,...] [--peers name,...] [--adapter name=module]...
                   [--repeats n] [--json] [--out file.json]
scenarios: ${Object.keys(defaultRepeats).join(', ')}
peers: ${Object.keys(builtIn).join(', ')}, or none`

function fail(problem: string): never {
  console.error(`${problem}\n${USAGE}`)
  process.exit(2)
}

function readFlags() {
  try {
    return parseArgs({
      options: {
        only: { type: 'string' },
        peers: { type: 'string' },
        adapter: { type: 'string', multiple: true },
        repeats: { type: 'string' },
        json: { type: 'boolean' },
        out: { type: 'string' },
      },
    }).values
  } catch (error) {
    fail((error as Error).message)
  }
}

function select(list: string | undefined, known: object): string[] {
  const names = list?.split(',') ?? Object.keys(known)
  for (const name of names) if (!Object.hasOwn(known, name)) fail(`unknown name: ${name}`)
  return names
}

/** The installed version of `name`, as seen from the package `main`. */
function version(name: string, main: string): string {
  try {
    return JSON.parse(readFileSync(findPackageJSON(name, import.meta.resolve(main)) ?? '', 'utf8')).version
  } catch {
    fail(`${name} is not installed: run npm ci`)
  }
}

const flags = readFlags()
if (flags.repeats && !/^[1-9]\d*$/.test(flags.repeats)) fail('--repeats takes a positive integer')

const modules = new Map<string, string>()
const report: Report = {
  machine: `Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} cores (${cpus()[0]?.model})`,
  adapters: {},
  scenarios: {},
}
for (const name of flags.peers === 'none' ? [] : select(flags.peers, builtIn)) {
  modules.set(name, import.meta.resolve(`./adapters/${name}.ts`))
  report.adapters[name] = Object.fromEntries(builtIn[name].map((pkg) => [pkg, version(pkg, builtIn[name][0])]))
}
for (const spec of flags.adapter ?? []) {
  const [, name, path] = /^([^=]+)=(.+)$/.exec(spec) ?? fail(`expected name=module: ${spec}`)
  if (!existsSync(path)) fail(`no such module: ${path}`)
  modules.set(name, pathToFileURL(path).href)
  report.adapters[name] = {}
}
if (modules.size === 0) fail('no adapters selected')

for (const scenario of select(flags.only, defaultRepeats)) {
  const repeats = Number(flags.repeats ?? defaultRepeats[scenario])
  const columns = [...modules].map(([name, module]) => ({ name, module, outcomes: [] as Outcome[] }))
  const began = performance.now()
  const mock = await forkMock()
  for (let round = 0; round < repeats; round++) {
    console.error(`${scenario} ${round + 1}/${repeats}`)
    // Adapters take turns, in rotating order, so that drift in machine load is spread over them.
    for (const index of columns.keys()) {
      const { module, outcomes } = columns[(index + round) % columns.length]
      const outcome = await takeSample(scenario, { url: mock.url, module })
      if ('error' in outcome) process.exitCode = 1
      outcomes.push(outcome)
    }
  }
  mock.stop()
  const results = Object.fromEntries(columns.map(({ name, outcomes }) => [name, summarize(outcomes)]))
  report.scenarios[scenario] = { repeats, seconds: (performance.now() - began) / 1000, results }
}

const json = JSON.stringify(report, null, 2)
console.log(flags.json ? json : `${toMarkdown(report)}\n\n${targetsTable(report)}`)
if (flags.out) writeFileSync(flags.out, `${json}\n`)
