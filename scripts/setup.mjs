// Lets `npm start` and `npm test` work in a fresh clone. It installs and builds only what is out of date.
import { execSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const INSTALLED = 'node_modules/.package-lock.json'
const BUILD_INPUTS = ['src', 'web', 'scripts', 'package.json', 'tsconfig.json', INSTALLED]
const LAST_BUILD = 'node_modules/.cache/belay/last-build'

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0

/** The name and the time of the last change of each file at or under `path`, apart from tests. */
function listing(path) {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats || path.endsWith('.test.ts')) return []
  if (!stats.isDirectory()) return [`${path} ${stats.ctimeMs}`]
  return readdirSync(path).flatMap((name) => listing(join(path, name)))
}

const fingerprint = (paths) => createHash('sha256').update(paths.flatMap(listing).join('\n')).digest('hex')

if (changedAt(INSTALLED) < changedAt('package-lock.json')) {
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', {
    stdio: ['ignore', process.stderr, 'inherit'],
  })
}

// The inputs are read before the build, so that an edit made during it causes another.
const inputs = fingerprint(BUILD_INPUTS)
// The output counts too, since a bare `tsc` overwrites part of it.
const state = () => `${inputs} ${fingerprint(['dist'])}`

if (!existsSync(LAST_BUILD) || readFileSync(LAST_BUILD, 'utf8') !== state()) {
  await import('./build.mjs')
  mkdirSync(dirname(LAST_BUILD), { recursive: true })
  writeFileSync(LAST_BUILD, state())
}
