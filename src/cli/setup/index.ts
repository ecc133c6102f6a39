import type { Agent } from '../../agent/index.ts'
import { createRuntime } from '../../session/index.ts'
import { askAt } from '../approval.ts'
import { Conversation } from '../conversation/conversation.ts'
import { CurrentSession } from '../conversation/current-session.ts'
import { Mode } from '../conversation/mode.ts'
import { demoPlaces } from '../demo/places.ts'
import { createDemoProject } from '../demo/project.ts'
import { Shutdown } from '../shutdown.ts'
import type { Terminal } from '../terminal/index.ts'
import { loadAgent } from './agent/load.ts'
import { ModelChoice } from './agent/model-choice.ts'
import { type AgentFlags, typedModeOf } from './flags.ts'
import { permissionsOf } from './permissions.ts'
import { workFolderOf } from './places.ts'
import { sessionFor, worktreeOf } from './sessions.ts'
import { fileSystemOf, storeOf } from './storage.ts'
import { farWorkspace } from './workspace.ts'

export type { AgentFlags }

export interface Setup {
  conversation: Conversation
  shutdown: Shutdown
  worktree: string
  model: ModelChoice
  /** The agent of the next turn. */
  agent(): Promise<Agent>
}

/** Turns the flags into a conversation for `work`, and stores all of it before giving the exit code. */
export async function withSetup(
  flags: AgentFlags,
  terminal: Terminal | undefined,
  work: (setup: Setup) => Promise<number>,
  /** Whether `work` puts the questions of a parked turn to the person. Otherwise, such a session is refused. */
  { canAnswer = false }: { canAnswer?: boolean } = {},
): Promise<number> {
  const continues = flags.continue || flags.session !== undefined
  const workspace = farWorkspace()
  const makesProject = flags.model === 'demo' && flags.cwd === undefined && !workspace && !continues
  const demo = makesProject ? demoPlaces(flags) : undefined
  const { dataDir } = demo ?? flags
  // The agent is made for a folder, which only the stored session may know.
  let agent: () => Promise<Agent>
  const fileSystem = fileSystemOf({ ...flags, dataDir })
  const runtime = await createRuntime({ dataDir, fileSystem, workspace, store: storeOf(flags), agent: () => agent() })
  try {
    const session = continues ? await sessionFor(runtime, flags) : undefined
    const worktree = session
      ? await worktreeOf(session)
      : demo
        ? createDemoProject(demo.root)
        : await workFolderOf(flags)
    const current = await loadAgent(flags, worktree)
    const loaded = await current()
    const permissions = permissionsOf(loaded, flags)
    const ask = permissions.ask ?? (terminal ? askAt(terminal) : false)
    const model = new ModelChoice(flags, loaded.options.model.modelId)
    const flagged = typedModeOf(flags)
    const own = flagged ?? permissions.mode
    agent = async () =>
      (await current(model.override)).with({
        permissions: { ...permissions, mode: own, ask, durable: false },
        // A module's own window describes its own model.
        ...(model.override && { contextWindow: model.override.contextWindow }),
      })

    const mode = new Mode(own, flagged !== undefined)
    const conversation = new Conversation(new CurrentSession(runtime, worktree, mode))
    if (session) await conversation.open(async () => session, canAnswer)
    const shutdown = new Shutdown(conversation)
    const code = await work({ conversation, shutdown, worktree, model, agent })
    return shutdown.exitCode ?? code
  } finally {
    await runtime.close()
  }
}
