import { type Command, InvalidArgumentError } from 'commander'
import type { SandboxPolicy } from '../../workspace/index.ts'
import { UsageError } from '../exit.ts'
import { collect } from './collect.ts'

export interface SandboxFlags {
  sandbox?: boolean
  sandboxWrite?: string[]
  sandboxHide?: string[]
  sandboxHost?: string[]
  sandboxPort?: number[]
}

/** The commands that run Belay's own agent. `belay` is the chat. */
export const WITH_AGENT: readonly string[] = ['belay', 'run', 'serve', 'acp', 'worker']

function collectPort(value: string, earlier: number[] = []): number[] {
  if (/^\d{4,5}$/.test(value) && Number(value) >= 1024 && Number(value) <= 65535) return [...earlier, Number(value)]
  throw new InvalidArgumentError('Give a port from 1024 to 65535.')
}

export function addSandboxFlags(command: Command): Command {
  return command
    .option('--sandbox', 'let the agent write only in the folder, with no credentials and no network')
    .option('--no-sandbox', 'run without the sandbox that a configuration file turns on')
    .option('--sandbox-write <path>', 'the sandbox, with this path writable too; repeatable', collect)
    .option('--sandbox-hide <path>', 'the sandbox, with this path unreadable too; repeatable', collect)
    .option('--sandbox-host <host>', 'the sandbox, with this host in reach, or "*" for all; repeatable', collect)
    .option('--sandbox-port <port>', 'the sandbox, with its server on this port reachable; repeatable', collectPort)
    .hook('preAction', (root, chosen) => refuseIfUnconfined({ ...root.opts(), ...chosen.opts() }, chosen.name()))
}

/** Each of the flags turns the sandbox on. */
export function sandboxOf(flags: SandboxFlags): SandboxPolicy | undefined {
  const { sandbox, sandboxWrite: writable, sandboxHide: unreadable, sandboxHost: hosts, sandboxPort: ports } = flags
  if (!(sandbox ?? writable ?? unreadable ?? hosts ?? ports)) return undefined
  return { writable, unreadable, network: hosts?.includes('*') || hosts, ports }
}

/** Someone who asks for a sandbox must never get a run without one. */
function refuseIfUnconfined(flags: SandboxFlags & { agent?: string; temporal?: string }, name: string): void {
  if (flags.sandbox === false && sandboxOf({ ...flags, sandbox: undefined }))
    throw new UsageError('--no-sandbox cannot go with a flag that turns the sandbox on. Leave one of them out.')
  if (!sandboxOf(flags) || name === 'config') return
  if (!WITH_AGENT.includes(name))
    throw new UsageError(`belay ${name} has no sandbox. --sandbox is for the chat, run, serve, acp and worker.`)
  if (name === 'serve' && flags.temporal !== undefined)
    throw new UsageError('With --temporal, the workers run the commands. Give --sandbox to belay worker.')
  if (flags.agent !== undefined)
    throw new UsageError(
      '--sandbox cannot confine the tools of --agent. Use workspaceTools({ sandbox: true }) in that module.',
    )
}
