// Private Postgres, Temporal, llama.cpp and Belay processes on loopback, for the try-out cluster, the tests and the benchmark.
import { execFile, execFileSync, spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'

const run = promisify(execFile)
const PATH = (process.env.PATH ?? '').split(delimiter)
const DEBIAN = '/usr/lib/postgresql'
const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : []
const postgresBin = [...versions.map((version) => join(DEBIAN, version, 'bin')), ...PATH].find((folder) =>
  existsSync(join(folder, 'initdb')),
)

export const hasPostgres = postgresBin !== undefined
const isOnPath = (program) => PATH.some((folder) => existsSync(join(folder, program)))
export const hasTemporal = isOnPath('temporal')
export const hasLlama = isOnPath('llama-server')

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

/** Starts a program, and resolves once `isReady` does. Gives the way to end it. */
async function launch(program, args, options, isReady) {
  // Detached, so that Ctrl+C reaches it only after those who need it have gone.
  const child = spawn(program, args, { ...options, detached: true, stdio: ['ignore', 'ignore', 'pipe'] })
  let log = ''
  child.stderr.on('data', (text) => {
    log = (log + text).slice(-2_000)
  })
  const ended = once(child, 'exit')
  const lastResort = () => child.kill('SIGINT')
  process.on('exit', lastResort)
  while (!(await isReady().catch(() => false))) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${program} did not start:\n${log}`)
    await sleep(100)
  }
  return async (signal) => {
    process.off('exit', lastResort)
    child.kill(signal)
    await ended
  }
}

/** Postgres refuses to run as root. */
function postgresUser() {
  if (process.getuid() !== 0) return {}
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' })))
  return { uid, gid }
}

/** With `tls`, it also takes TLS, under a self-signed certificate for localhost. */
export async function startPostgres({ tls = false } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'belay-postgres-'))
  const options = { cwd, ...postgresUser() }
  const password = randomBytes(16).toString('hex')
  writeFileSync(join(cwd, 'password'), password)
  if (options.uid) for (const path of [cwd, join(cwd, 'password')]) chownSync(path, options.uid, options.gid)
  const setup = '-D data -U belay --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync'
  await run(join(postgresBin, 'initdb'), setup.split(' '), options)
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout data/server.key -out data/server.crt'
  if (tls) await run('openssl', request.split(' '), options)

  // Chosen last, so that another program has little time to take it.
  const port = await freePort()
  const address = ['-h', '127.0.0.1', '-p', String(port)]
  const isReady = () => run(join(postgresBin, 'pg_isready'), address)
  let end
  const postgres = {
    url: `postgres://belay:${password}@127.0.0.1:${port}/postgres`,
    certificate: tls ? join(cwd, 'data', 'server.crt') : undefined,
    async start() {
      const args = ['-D', 'data', '-k', '', ...address, ...(tls ? ['-l'] : [])]
      end = await launch(join(postgresBin, 'postgres'), args, options, isReady)
    },
    /** As in a crash: no checkpoint, and recovery at the next start. */
    crash: () => end('SIGQUIT'),
    async close() {
      await postgres.crash()
      rmSync(cwd, { recursive: true, force: true })
    },
  }
  await postgres.start()
  return postgres
}

/** Its state is in memory, unless `flags` hold `--db-filename`. */
export async function startTemporal({ ui = false, flags = [] } = {}) {
  const [port, uiPort] = [await freePort(), await freePort()]
  const address = `127.0.0.1:${port}`
  const args = ['server', 'start-dev', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'error']
  const isReady = () => run('temporal', ['operator', 'namespace', 'describe', '-n', 'default', '--address', address])
  args.push(...(ui ? ['--ui-port', String(uiPort)] : ['--headless']), ...flags)
  let end
  const temporal = {
    address,
    ui: ui ? `http://127.0.0.1:${uiPort}` : undefined,
    async start() {
      end = await launch('temporal', args, {}, isReady)
    },
    close: () => end('SIGKILL'),
  }
  await temporal.start()
  return temporal
}

/** A llama-server with one slot. `model` and `template` are paths. */
export async function startLlama({ model, template, context }) {
  const port = await freePort()
  const url = `http://127.0.0.1:${port}`
  const args = ['--model', model, '--jinja', '--chat-template-file', template, '--ctx-size', String(context)]
  args.push('--host', '127.0.0.1', '--port', String(port), '--parallel', '1', '--threads', '1', '--slots', '--offline')
  const end = await launch('llama-server', args, {}, async () => (await fetch(`${url}/health`)).ok)
  return { url, close: () => end('SIGKILL') }
}

/** Starts `belay serve` or `belay worker`, and resolves with the line that it prints once it is ready. */
export async function startBelay(args, env) {
  const bin = fileURLToPath(new URL('../dist/cli/bin.js', import.meta.url))
  const child = spawn(process.execPath, [bin, ...args], { env, stdio: ['ignore', 'pipe', 'pipe'] })
  const lastResort = () => child.kill('SIGKILL')
  process.on('exit', lastResort)
  const ended = once(child, 'exit').finally(() => process.off('exit', lastResort))
  const node = { child, ended, line: '', log: '' }
  child.stderr.on('data', (text) => {
    node.log = (node.log + text).slice(-20_000)
  })
  const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), once(child, 'close')])
  if (typeof line !== 'string') throw new Error(`belay ${args[0]} did not start:\n${node.log}`)
  return Object.assign(node, { line })
}
