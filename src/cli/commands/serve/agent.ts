import type { Agent } from '../../../agent/index.ts'
import { BelayError, type PermissionMode, type SessionInfo } from '../../../messages/index.ts'
import type { Permissions } from '../../../permissions/index.ts'
import type { AppOptions } from '../../../server/index.ts'
import { SCENARIOS } from '../../demo/scenarios.ts'
import { loadAgent } from '../../setup/agent/load.ts'
import { typedModeOf } from '../../setup/flags.ts'
import { permissionsOf } from '../../setup/permissions.ts'
import { assertReachable } from '../../setup/places.ts'
import type { ClusterFlags } from '../cluster/flags.ts'

interface Agents {
  agent(info: SessionInfo): Promise<Agent>
  /** The mode of a session in that folder which has stored none. */
  modeIn(worktree: string): Promise<PermissionMode>
  config: NonNullable<AppOptions['config']>
  /** Whether a caller, who sets the mode and answers the questions, can have the agent run any command. */
  runsAnyCommand: boolean
}

/** The agent for each turn. One is made now, so that bad flags and a missing key are refused before serving. */
export async function agentsOf(flags: ClusterFlags, root: string): Promise<Agents> {
  const atRoot = await loadAgent(flags, root)
  const first = await atRoot()
  const own = permissionsOf(first, flags)
  const asksItself = own.ask !== undefined
  if (flags.durable && asksItself)
    console.error('This agent has its own permissions.ask, so its approvals are not durable.')
  const durable = !asksItself && (flags.durable ?? own.durable ?? false)
  const permissionsFor = (inFolder: ClusterFlags): Permissions & { mode: PermissionMode } => {
    const base = permissionsOf(first, inFolder)
    return { ...base, durable, mode: typedModeOf(flags) ?? base.mode }
  }
  const demo = flags.model === 'demo'
  const suggestions = demo ? SCENARIOS.map(({ example, about }) => ({ prompt: example, about })) : []

  return {
    config: { model: first.options.model.modelId, demo, permissionMode: permissionsFor(flags).mode, suggestions },
    // A module's hooks may refuse commands in ways that cannot be seen from here.
    runsAnyCommand: flags.agent === undefined && (own.rules ?? []).every(({ action }) => action !== 'deny'),
    modeIn: async (worktree) => permissionsFor(await flagsIn(flags, worktree)).mode,
    async agent(info) {
      const { worktree } = info
      // Before AGENTS.md is read, which must not be looked for on the wrong machine.
      assertReachable(info)
      if (worktree === undefined) {
        throw new BelayError('invalid-worktree', 'This session has no folder to work in. Start a new one.')
      }
      const inFolder = await flagsIn(flags, worktree)
      // Belay's own agent is told of its folder, and of the instructions that it holds now.
      const current = flags.agent === undefined ? await loadAgent(inFolder, worktree) : atRoot
      return (await current()).with({ permissions: permissionsFor(inFolder) })
    },
  }
}

async function flagsIn(flags: ClusterFlags, worktree: string): Promise<ClusterFlags> {
  return { ...flags, ...(await flags.configuredIn?.(worktree)) }
}
