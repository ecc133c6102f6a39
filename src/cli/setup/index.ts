import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { Approvals } from '../approval.ts'
import { Conversation } from '../conversation.ts'
import { createDemoProject } from '../demo/project.ts'
import { UsageError } from '../exit.ts'
import { Shutdown } from '../shutdown.ts'
import type { Terminal } from '../terminal/index.ts'
import { loadAgent } from './agent.ts'
import type { AgentFlags } from './flags.ts'
import { permissionsOf } from './permissions.ts'

export type { AgentFlags }

export interface Setup {
  conversation: Conversation
  shutdown: Shutdown
  worktree: string
  modelId: string
}

/** Turns the flags into a conversation that is ready for a prompt. */
export async function setUp(flags: AgentFlags, terminal: Terminal | undefined): Promise<Setup> {
  const worktree = flags.model === 'demo' && flags.cwd === undefined ? createDemoProject() : folder(flags.cwd ?? '.')
  const agent = await loadAgent(flags, worktree)
  const permissions = permissionsOf(agent, flags)
  const approvals = terminal && new Approvals(terminal, permissions.rules ?? [])
  const guarded = agent.with({ permissions: { ...permissions, ask: permissions.ask ?? approvals?.ask ?? false } })
  const conversation = new Conversation(guarded, worktree, (event) => approvals?.watch(event))
  return { conversation, shutdown: new Shutdown(conversation), worktree, modelId: agent.options.model.modelId }
}

function folder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path)
  throw new UsageError(`--cwd names "${path}", which is not a folder.`)
}
