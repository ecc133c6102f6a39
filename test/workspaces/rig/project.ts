import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { dirname, join } from 'node:path'
import { workspaceTools } from '../../../src/exports/tools.ts'
import { agentWith, callsOf, KILL_GRACE_MS } from '../../support/runs.ts'
import { scratchDir } from '../../support/scratch.ts'
import { startSession } from '../../support/sessions.ts'
import { obey, treeOf } from '../../undo/support.ts'

const GIT_ENV = {
  ...{ GIT_AUTHOR_NAME: 'a', GIT_AUTHOR_EMAIL: 'a@a', GIT_COMMITTER_NAME: 'a', GIT_COMMITTER_EMAIL: 'a@a' },
  GIT_CONFIG_GLOBAL: devNull,
}

/** A worktree on this machine. It has a parent of its own, for what a test puts outside it. */
export function localPlace(toolOptions = {}) {
  const worktree = join(scratchDir(), 'app')
  mkdirSync(worktree)
  return { worktree, toolOptions }
}

/**
 * A session in a place, which has a `worktree`. It may also have a `workspace` and `toolOptions`, and say how the test
 * can `reach` its files and `enter` it. The model makes the calls that each prompt lists.
 */
export async function startIn(place, files = {}, { tools = () => [], agent = {}, ...options } = {}) {
  const { worktree, workspace, toolOptions, reach = (path) => path, enter = [] } = place
  const at = (path) => reach(join(worktree, path))
  function byHand(path, content) {
    mkdirSync(dirname(at(path)), { recursive: true })
    writeFileSync(at(path), content)
  }
  for (const [path, content] of Object.entries(files)) byHand(path, content)

  const requests = []
  const own = workspaceTools({ env: GIT_ENV, ...toolOptions })
  const obedient = agentWith((request) => requests.push(request.prompt) && obey(request), {
    tools: [...own, ...tools(own)],
    graceMs: KILL_GRACE_MS,
    ...agent,
  })
  const dataDir = scratchDir()
  const settings = { dataDir, ...(workspace && { workspace }), ...options }
  const { runtime, session } = await startSession(obedient, settings, { worktree })
  const start = (...steps) => session.prompt(JSON.stringify(steps.map((step) => [step].flat())))
  async function turn(...steps) {
    return endOf(await start(...steps))
  }
  return {
    ...{ place, runtime, session, worktree, dataDir, at, byHand, start, turn },
    /** Makes one call, in a turn of its own. */
    call: async (call) => (await turn(call)).calls[0],
    /** Runs a script as the person, and returns its output. */
    sh(script) {
      const [program, ...args] = [...enter, 'sh', '-ec', `cd "$0"; ${script}`, worktree]
      return execFileSync(program, args, { env: { ...process.env, ...GIT_ENV }, encoding: 'utf8', stdio: 'pipe' })
    },
    /** All that the model has been sent. */
    sent: () => JSON.stringify(requests),
    tree: () => treeOf(at('.')),
    read: (path) => readFileSync(at(path), 'utf8'),
  }
}

/** The result of a run, with the calls of its turn alone. */
export async function endOf(run) {
  const result = await run.result
  const calls = callsOf(result.messages.slice(result.messages.findIndex(({ id }) => id === run.messageId)))
  return { ...result, messageId: run.messageId, calls, statuses: calls.map(({ status }) => status) }
}
