import { connectRuntime } from '../../../integrations/temporal/index.ts'
import type { AppOptions } from '../../../server/index.ts'
import { createRuntime, type Runtime } from '../../../session/index.ts'
import { UsageError } from '../../exit.ts'
import { clusterOf, fileSystemOf, storeOf } from '../../setup/storage.ts'
import { farWorkspace } from '../../setup/workspace.ts'
import { followConfig } from '../cluster/worker-config.ts'
import { agentsOf } from './agent.ts'
import type { ServeFlags } from './flags.ts'

interface Served {
  runtime: Runtime
  config: AppOptions['config']
  allowCommands?: boolean
  /** For the line that the server starts with. */
  summary: string
}

/** A runtime that runs its own turns, or with `--temporal` one that hands them to workers. */
export async function runtimeOf(flags: ServeFlags, root: string): Promise<Served> {
  if (flags.temporal !== undefined) return handingOver(flags)
  if (flags.namespace ?? flags.taskQueue ?? flags.hostName ?? flags.sharedStorage) {
    throw new UsageError('--namespace, --task-queue, --host-name and --shared-storage need --temporal.')
  }
  const { agent, config, runsAnyCommand } = await agentsOf(flags, root)
  const runtime = await createRuntime({
    agent,
    store: storeOf(flags),
    fileSystem: fileSystemOf(flags),
    workspace: farWorkspace(),
    dataDir: flags.dataDir,
    leaseMs: flags.leaseMs,
  })
  return { runtime, config, allowCommands: runsAnyCommand, summary: `${config.model} · ${config.permissionMode}` }
}

/** The workers have the agent, so no key is needed. `--model` is allowed, as BELAY_MODEL may be set for all nodes. */
async function handingOver(flags: ServeFlags): Promise<Served> {
  const { agent, baseUrl, mcpConfig, allow, deny, permissionMode, yes, durable } = flags
  const limit = flags.contextWindow ?? flags.stallTimeout ?? flags.maxRepeats
  if (agent ?? baseUrl ?? limit ?? mcpConfig ?? allow ?? deny ?? permissionMode ?? yes ?? durable) {
    throw new UsageError('With --temporal, the agent and its permissions are set on belay worker. Give them there.')
  }
  if (flags.undoSkip ?? flags.undoCover) {
    throw new UsageError('With --temporal, the workers take the snapshots. Give --undo-skip and --undo-cover there.')
  }
  const cluster = clusterOf(flags)
  const config = await followConfig(cluster)
  const runtime = await connectRuntime({ ...cluster, workspace: flags.workspaceOnWorkers ? 'workers' : farWorkspace() })
  return { runtime, config, summary: `workers on ${cluster.address}` }
}
