// The child processes: the mock, and one worker per sample.
import { fork } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Sample, Target } from '../scenarios/kit.ts'

export type Outcome = { sample: Sample } | { error: string }

const TIMEOUT_MS = 120_000

export async function forkMock() {
  const child = fork(new URL('../mock-server.mjs', import.meta.url))
  const [url] = await once(child, 'message')
  return { url: url as string, stop: () => child.kill() }
}

export async function takeSample(scenario: string, { url, module }: Target): Promise<Outcome> {
  const scratch = mkdtempSync(join(tmpdir(), 'peer-bench-'))
  const worker = fork(new URL('worker.ts', import.meta.url), [scenario, url, module], {
    cwd: scratch,
    // Only PATH is inherited, so no key, proxy or tracing setting can reach a runtime.
    env: {
      PATH: process.env.PATH,
      HOME: scratch,
      TMPDIR: scratch,
      LANGSMITH_TRACING: 'false',
      OPENAI_AGENTS_DISABLE_TRACING: '1',
      PI_OFFLINE: '1',
    },
    execArgv: ['--expose-gc'],
    // Whatever a runtime prints goes to stderr, away from the report.
    stdio: ['ignore', 2, 2, 'ipc'],
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
  })
  let outcome: Outcome | undefined
  worker.on('message', (message: Outcome) => (outcome = message))
  const [code, signal] = await once(worker, 'close')
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 })
  return outcome ?? { error: worker.killed ? `no result in ${TIMEOUT_MS} ms` : `crashed (${signal ?? `exit ${code}`})` }
}
