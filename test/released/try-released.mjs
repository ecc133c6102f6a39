// Uses a store, or a worktree's snapshots, with the version in a given checkout. It prints how each attempt ended.
import { importEntry } from './checkout.mjs'

const { checkout, dataDir, url, worktree } = JSON.parse(process.argv[2])
const outcomeOf = (promise) =>
  promise.then(
    () => 'worked',
    ({ code, message }) => `${code}: ${message}`,
  )
const outcomes = []

if (worktree) {
  const { LocalFileSystemRuntime, SnapshotService } = await importEntry(checkout, 'belay-agent/snapshot')
  const fileSystem = new LocalFileSystemRuntime({ root: dataDir })
  const target = { ...fileSystem.snapshotState({ worktree }), owner: 'history' }
  for (const operation of ['track', 'baseline', 'release'])
    outcomes.push(await outcomeOf(fileSystem.run(target, operation)))
  outcomes.push(await outcomeOf(new SnapshotService(fileSystem).gc()))
  await fileSystem.close()
} else {
  const { PostgresStore, SqliteStore } = await importEntry(checkout, `belay-agent/${url ? 'postgres' : 'session'}`)
  const store = url ? new PostgresStore(url) : new SqliteStore(`${dataDir}/sessions.db`)
  outcomes.push(await outcomeOf(store.list()), await outcomeOf(store.delete('history')))
  await store.close()
}
console.log(JSON.stringify(outcomes))
