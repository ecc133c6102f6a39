import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { lstatSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs'
import { devNull } from 'node:os'
import { join } from 'node:path'
import { workspaceTools } from '../../src/exports/tools.ts'
import { agentWith, until } from '../support/runs.ts'
import { scratchDir } from '../support/scratch.ts'
import { startSession } from '../support/sessions.ts'

export const shell = (command, more = {}) => ({ name: 'shell', args: { command, ...more } })
export const look = (path) => ({ name: 'read', args: { path } })
export const write = (path, content) => ({ name: 'write', args: { path, content } })
export const edit = (path, oldText, newText) => ({ name: 'edit', args: { path, oldText, newText } })

/** A model whose prompt is the JSON of its steps, each a list of calls. */
export function obey({ prompt }) {
  const at = prompt.findLastIndex(({ role }) => role === 'user')
  const calls = JSON.parse(prompt[at].content.at(-1).text)[
    prompt.slice(at).filter(({ role }) => role === 'tool').length
  ]
  return calls ? { calls } : 'done'
}

/** Every path with its mode and its bytes, read without any of Belay's code. */
export function treeOf(root, folder = '') {
  const entries = readdirSync(join(root, folder)).flatMap((name) => {
    const path = join(folder, name)
    const stats = lstatSync(join(root, path))
    const mode = stats.mode.toString(8)
    if (stats.isDirectory()) return [[path, mode], ...Object.entries(treeOf(root, path))]
    const content = stats.isSymbolicLink() ? readlinkSync(join(root, path)) : readFileSync(join(root, path), 'latin1')
    return [[path, `${mode} ${content}`]]
  })
  return Object.fromEntries(entries)
}

const GIT_ENV = {
  ...{ GIT_AUTHOR_NAME: 'a', GIT_AUTHOR_EMAIL: 'a@a', GIT_COMMITTER_NAME: 'a', GIT_COMMITTER_EMAIL: 'a@a' },
  GIT_CONFIG_GLOBAL: devNull,
}

/** A shell command that makes the folder a repository with one commit. */
export const COMMITTED = 'git init -q -b main && git add -A && git commit -qm first'

/** `folder` makes the worktree a sub-folder of the one that holds `files`. */
export async function startProject(files = {}, { tools = [], agent = {}, folder = '', ...options } = {}) {
  const worktree = join(scratchDir(files), folder)
  const dataDir = scratchDir()
  const requests = []
  const obedient = agentWith((request) => requests.push(request.prompt) && obey(request), {
    tools: [...workspaceTools({ env: GIT_ENV }), ...tools],
    ...agent,
  })
  const { runtime, session } = await startSession(obedient, { dataDir, ...options }, { id: 's', worktree })
  const start = (...steps) => session.prompt(JSON.stringify(steps.map((step) => [step].flat())))
  async function turn(...steps) {
    const run = await start(...steps)
    return { messageId: run.messageId, run, ...(await run.result) }
  }
  return {
    ...{ runtime, session, worktree, dataDir, start, turn },
    /** Runs a command as the person, and returns its output. */
    sh: (script) =>
      execFileSync('sh', ['-ec', script], {
        cwd: worktree,
        env: { ...process.env, ...GIT_ENV },
        encoding: 'utf8',
        stdio: 'pipe',
      }),
    /** All that the model has been sent. */
    sent: () => JSON.stringify(requests),
    /** What the model is told of an undo, with the next prompt. */
    async notice() {
      const { messages } = await turn()
      return messages.flatMap(({ parts }) => parts.filter(({ synthetic }) => synthetic)).at(-1)?.text ?? ''
    },
    tree: () => treeOf(worktree),
    read: (path) => readFileSync(join(worktree, path), 'utf8'),
    byHand: (path, content) => writeFileSync(join(worktree, path), content),
  }
}

/** Starts a command that runs `script`, and then waits until `finish` is called. */
export async function startHeld(session, script) {
  const pipe = join(scratchDir(), 'pipe')
  const run = await session.prompt(JSON.stringify([[shell(`mkfifo ${pipe}; ${script}; echo held; cat ${pipe}`)]]))
  await until(run, 'tool-update')
  const finish = async () => {
    await once(spawn('sh', ['-c', `: > ${pipe}`]), 'close')
    await run.result
  }
  return { messageId: run.messageId, finish }
}
