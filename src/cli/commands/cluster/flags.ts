import { type Command, InvalidArgumentError, Option } from 'commander'
import type { AgentFlags } from '../../setup/flags.ts'

export interface ClusterFlags extends AgentFlags {
  temporal?: string
  namespace?: string
  taskQueue?: string
  hostName?: string
  sharedStorage?: boolean
  workspaceOnWorkers?: boolean
  leaseMs?: number
  durable?: boolean
}

export interface WorkerFlags extends ClusterFlags {
  concurrency?: number
  patienceMs?: number
}

const atLeast = (least: number) => (value: string) => {
  if (/^\d{1,9}$/.test(value) && Number(value) >= least) return Number(value)
  throw new InvalidArgumentError(`Give a whole number, at least ${least}.`)
}

export function addClusterFlags(command: Command): Command {
  return command
    .option('--durable', 'a turn that waits for an approval holds no process, and outlives a restart')
    .option('--no-durable', 'such a turn ends with its process')
    .option('--temporal <address>', 'the Temporal server that hands turns to workers, as host:port')
    .option('--namespace <name>', "Temporal's namespace (default: default)")
    .option('--task-queue <name>', 'the queue that all workers share (default: belay)')
    .option(
      '--host-name <name>',
      "nodes with the same one have the same folders (default: BELAY_HOST_NAME, or the machine's name)",
    )
    .addOption(new Option('--shared-storage', 'every node has the worktrees and --data-dir').conflicts('hostName'))
    .option('--lease-ms <ms>', 'how long a silent node keeps its sessions (default: 15000)', atLeast(1_000))
}

export function addWorkerFlags(command: Command): Command {
  return addClusterFlags(command)
    .option('--concurrency <turns>', 'the most turns at once from each queue (default: 100)', atLeast(1))
    .option('--patience-ms <ms>', 'how long a step may go on after SIGTERM (default: 25000)', atLeast(0))
}
