// A cluster to try on one machine: Postgres, Temporal, two API nodes and two workers. Arguments go to the workers.
import { randomBytes } from 'node:crypto'
import { createDemoProject, scratchFolder } from '../dist/cli/demo/project.js'
import { hasPostgres, hasTemporal, startBelay, startPostgres, startTemporal } from './services.mjs'

const missing = [
  !hasPostgres && 'Postgres: apt install postgresql, or brew install postgresql',
  !hasTemporal && "Temporal's command line: conda install -c conda-forge temporalio-cli, or brew install temporal",
].filter(Boolean)
if (missing.length > 0) {
  console.error(`The cluster needs these on the PATH:\n${missing.map((line) => `  ${line}`).join('\n')}`)
  process.exit(1)
}

const given = process.argv.slice(2)
const hasModel = process.env.BELAY_MODEL || given.some((word) => /^(-m|--model|--agent)/.test(word))
const model = hasModel ? [] : ['--model', 'demo']
const signalled = new Promise((resolve) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve)
})

const started = []
/** Waits for all, so that whatever did start is there to be ended. */
async function all(starting) {
  const results = await Promise.allSettled(starting)
  started.unshift(results.flatMap(({ value }) => value ?? []))
  return results.map(({ value, reason }) => {
    if (reason) throw reason
    return value
  })
}

async function startNode(args, env) {
  const node = await startBelay(args, env)
  node.child.stderr.pipe(process.stderr)
  const close = () => node.child.kill('SIGCONT') && node.child.kill('SIGTERM') && node.ended
  return { ...node, close }
}

try {
  console.error('Starting Postgres, Temporal, two API nodes and two workers.')
  const [postgres, temporal] = await all([startPostgres(), startTemporal({ ui: true })])
  const project = createDemoProject()
  const env = { ...process.env, BELAY_DATABASE_URL: postgres.url, BELAY_DATA_DIR: scratchFolder('belay-data-') }
  const common = ['--temporal', temporal.address, '--cwd', project]
  const BELAY_TOKEN = randomBytes(24).toString('base64url')
  const serve = () => startNode(['serve', '--port', '0', ...common], { ...env, BELAY_TOKEN })
  const work = () => startNode(['worker', '--patience-ms', '5000', ...common, ...model, ...given], env)
  const [a, b, ...workers] = await all([serve(), serve(), work(), work()])
  console.log(`
Node A    ${a.line}
Node B    ${b.line}
Workers   processes ${workers.map(({ child }) => child.pid).join(' and ')}
Temporal  ${temporal.ui}
Project   ${project}

Prompt on A, then watch, stop and undo on B. Try kill -9 on a worker in mid-turn.
Ctrl+C ends the cluster and deletes its data.`)
  await signalled
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
} finally {
  for (const group of started) await Promise.all(group.map(({ close }) => close()))
}
