import { spawnSync } from 'node:child_process'
import { expect, test } from 'vitest'

const HOOK = `export const resolve = (name, context, next) => next(name.replace(/^(pg$|@temporalio)/, 'absent-$1'), context)`

test('without the optional packages, both entries load, and each use says what to install', () => {
  const program = `
    import { register } from 'node:module'
    register(${JSON.stringify(`data:text/javascript,${HOOK}`)})
    const { PostgresStore } = await import('belay-agent/postgres')
    const { connectRuntime, startWorker } = await import('belay-agent/temporal')
    const options = { store: new PostgresStore('postgres://127.0.0.1:1/d'), address: '127.0.0.1:1' }
    const results = await Promise.allSettled([options.store.get('s'), connectRuntime(options), startWorker(options)])
    console.log(JSON.stringify(results.map(({ reason }) => [reason.code, reason.message.split('Run: ')[1]])))`
  const { stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', program], { encoding: 'utf8' })
  expect(JSON.parse(stdout)).toEqual([
    ['missing-package', 'npm install pg'],
    ['missing-package', 'npm install @temporalio/client'],
    ['missing-package', 'npm install @temporalio/worker @temporalio/workflow @temporalio/activity'],
  ])
})
