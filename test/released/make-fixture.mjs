// Makes format-1-sqlite.tar.gz and format-1-postgres.tar.gz from a built checkout of commit 313a55b.
// It needs Postgres, pg_dump and GNU tar.
//
//   node test/released/make-fixture.mjs CHECKOUT
import { execFileSync, spawnSync } from 'node:child_process'
import { mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import Database from 'libsql'
import { startPostgres } from '../../scripts/services.mjs'

const COMMIT = '313a55b'
/** The database holds absolute paths, so the fixture is made in a place that says nothing of the machine. */
const ROOT = '/tmp/belay-format-1'

const pathOf = (name) => fileURLToPath(new URL(name, import.meta.url))
const output = (program, ...args) => execFileSync(program, args, { encoding: 'utf8' })

if (!process.argv[2]) throw new Error(`Give the path of a built checkout of ${COMMIT}.`)
const checkout = realpathSync(process.argv[2])
if (!output('git', '-C', checkout, 'rev-parse', 'HEAD').startsWith(COMMIT)) {
  throw new Error(`${checkout} is at another commit. Check out ${COMMIT}, and build it.`)
}

function runStage(stage, databaseUrl) {
  const args = [pathOf('write-sessions.mjs'), JSON.stringify({ checkout, root: ROOT, stage, databaseUrl })]
  const { status, signal } = spawnSync(process.execPath, args, { stdio: 'inherit', env: { PATH: process.env.PATH } })
  const endedAsPlanned = stage.startsWith('crashed') ? signal === 'SIGKILL' : status === 0
  if (!endedAsPlanned) throw new Error(`The stage ${stage} ended with ${signal ?? status}.`)
}

/** Plain statements that any client can run, in any schema and on any version of the server. */
function dump(databaseUrl) {
  return output('pg_dump', '--inserts', '--no-owner', '--no-privileges', databaseUrl)
    .replace(/^(--|\\|SET |SELECT pg_catalog\.set_config).*\n/gm, '')
    .replaceAll('public.belay_', 'belay_')
    .replace(/\n{3,}/g, '\n\n')
}

/** Moves the write-ahead log into the database file, which halves the size of the archive. */
function foldLog(path) {
  const db = new Database(path)
  db.exec('pragma wal_checkpoint(truncate)')
  db.close()
  for (const suffix of ['-wal', '-shm']) rmSync(path + suffix, { force: true })
}

function make(kind, databaseUrl) {
  mkdirSync(ROOT)
  try {
    writeFileSync(join(ROOT, 'expected.json'), JSON.stringify({ files: {} }))
    for (const stage of ['ordinary', 'crashed-turn', 'crashed-undo', 'read']) runStage(stage, databaseUrl)
    if (databaseUrl) writeFileSync(join(ROOT, 'dump.sql'), dump(databaseUrl))
    else foldLog(join(ROOT, 'data', 'sessions.db'))
    const flags = ['--sort=name', '--owner=0', '--group=0', '--numeric-owner', '--hard-dereference']
    output('tar', '-czf', pathOf(`format-1-${kind}.tar.gz`), ...flags, '-C', ROOT, '.')
  } finally {
    rmSync(ROOT, { recursive: true })
  }
}

process.umask(0o022)
make('sqlite')
const postgres = await startPostgres()
try {
  make('postgres', postgres.url)
} finally {
  await postgres.close()
}
