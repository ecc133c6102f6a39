import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { createRuntime } from '../../src/session/index.ts'
import { modelFlags, runCli, shellCalls, startCli } from './cli.ts'
import { startMock } from './mock/index.ts'
import { scratchDir } from './scratch.ts'
import { startPane } from './tmux.ts'

export const linesOf = (stdout) => (stdout.match(/.+/g) ?? []).map((line) => JSON.parse(line))

/** The replies of one turn for each command. */
export const turns = (...commands) => commands.flatMap((command) => [shellCalls(command), 'Done'])

export const filesIn = (cwd) =>
  Object.fromEntries(readdirSync(cwd).map((name) => [name, readFileSync(join(cwd, name), 'utf8')]))

/** A folder, a data folder and a model, which several commands share. */
export async function project(replies, files = {}, { recording = 'auto', columns = 80 } = {}) {
  const [cwd, dataDir] = [scratchDir(files), scratchDir()]
  const mock = await startMock('openai-compatible', replies)
  const options = { cwd, env: { BELAY_DATA_DIR: dataDir, BELAY_RECORDING: recording } }
  const belay = (...args) => runCli(args, options)
  const start = (...args) => startCli(['run', ...args, ...modelFlags(mock)], options)
  const list = async (...args) => linesOf((await belay('sessions', '--json', ...args)).stdout)
  return {
    ...{ cwd, dataDir, mock, belay, start, list },
    run: (...args) => start(...args).ended,
    async chat(...args) {
      const pane = startPane([...args, ...modelFlags(mock)], { ...options, columns })
      await pane.shows('›')
      return pane
    },
    /** The latest session, as another program sees it. */
    async open() {
      const runtime = await createRuntime({ dataDir, agent: () => Promise.reject(new Error('no turn runs here')) })
      onTestFinished(() => runtime.close())
      return runtime.openSession((await runtime.listSessions()).sessions[0].id)
    },
  }
}
