import { execFile } from 'node:child_process'
import { chmodSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { Agent } from '../../src/exports/core.ts'
import { scriptedModel } from '../../src/exports/testing.ts'
import { workspaceTools } from '../../src/exports/tools.ts'
import { BIN, shellCalls } from '../support/cli.ts'
import { NODE_FLAGS } from '../support/node.ts'
import { scratchDir } from '../support/scratch.ts'

/** An agent that runs each prompt as a command. */
export function commandAgent() {
  const model = scriptedModel(({ prompt }) => {
    const last = prompt.at(-1)
    return last.role === 'tool' ? 'Done' : shellCalls(last.content.at(-1).text)
  })
  return new Agent({ model, tools: workspaceTools() })
}

export const turn = async (session, command) => (await session.prompt(command)).result
export const undoLast = async (session) =>
  session.revert({ messageId: (await session.messages()).findLast(({ role }) => role === 'user').id })
export const idsOf = async (runtime) => (await runtime.listSessions()).sessions.map(({ id }) => id).sort()
export const textIn = (folder, name) => readFileSync(join(folder, name), 'utf8')

/** The commands under a heading of docs/backup.md, one string for each block. */
export function commandsUnder(heading: string): string[] {
  const section = readFileSync('docs/backup.md', 'utf8')
    .split(/^#+ /m)
    .find((text) => text.startsWith(`${heading}\n`))
  return [...section.matchAll(/^```sh\n([\s\S]*?)^```/gm)].map(([, commands]) => commands)
}

/** A person's shell, with a home folder of its own and `belay` on its PATH. */
export function shellWith(variables: Record<string, string>) {
  const home = scratchDir({
    'bin/belay': `#!/bin/sh\nexec "${process.execPath}" ${NODE_FLAGS.join(' ')} "${BIN}" "$@"\n`,
  })
  chmodSync(join(home, 'bin/belay'), 0o700)
  const env = { HOME: home, PATH: `${home}/bin:${process.env.PATH}`, ...variables }
  const run = async (commands: string, cwd = home) =>
    (await promisify(execFile)('bash', ['-ec', `umask 022\n${commands}`], { cwd, env })).stdout
  return { home, run }
}
