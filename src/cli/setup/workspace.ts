// `--workspace`. A command has at most one, so it is connected before the command begins, and all of it asks here.
import { type Command, Option } from 'commander'
import type { RemoteWorkspace } from '../../remote/index.ts'
import { beforeExit, UsageError } from '../exit.ts'
import type { AgentFlags } from './flags.ts'

/** Why each of these commands takes no workspace. */
const NEAR_ONLY: Record<string, string> = {
  exec: 'runs its program on this machine',
  mark: 'is for programs on this machine',
  demo: 'works in a scratch folder on this machine',
  backup: "copies this machine's data folder. For a workspace's snapshots, copy the data folder on the far side",
  restore: "replaces this machine's data folder",
  workspace: 'is itself the far side',
}

/** How long a command that does not look like a far side may be silent before the person is told what is expected. */
const HINT_MS = 2_000

let connected: RemoteWorkspace | undefined
let flagAsTyped = ''
let commandWords: readonly string[] = []

/** The workspace that `--workspace` names, if any. */
export function farWorkspace(): RemoteWorkspace | undefined {
  return connected
}

/** The words of `--workspace`, or none without it. */
export function farCommand(): readonly string[] {
  return commandWords
}

/** How advice begins a command, so that it reaches the same workspace. It ends with a space. */
export function belay(): `belay ${string}` {
  return `belay ${flagAsTyped}`
}

export function addWorkspaceFlag(program: Command): Command {
  const about = 'work on another machine, through a command such as "ssh box belay workspace --root /app"'
  return program
    .addOption(new Option('--workspace <command>', about))
    .hook('preAction', (_, chosen) => connect(chosen.optsWithGlobals(), nameOf(chosen)))
}

/** The first word after `belay`, so that `trash restore` is not taken for `restore`. */
export function nameOf(command: Command): string {
  return command.parent?.parent ? nameOf(command.parent) : command.name()
}

async function connect({ workspace, undoSkip, undoCover, session }: AgentFlags, name: string): Promise<void> {
  if (workspace === undefined) return
  if (NEAR_ONLY[name]) throw new UsageError(`belay ${name} takes no --workspace. It ${NEAR_ONLY[name]}.`)
  if (undoSkip ?? undoCover) {
    const advice = 'Put --undo-skip and --undo-cover in its command, after belay workspace.'
    throw new UsageError(`With --workspace, the far side takes the snapshots. ${advice}`)
  }
  const { commandLine, wordsOf } = await import('../shell-words.ts')
  const command = wordsOf(workspace)
  if (!command[0]) throw new UsageError('--workspace needs a command, such as "ssh box belay workspace --root /app".')
  flagAsTyped = `${commandLine(['--workspace', workspace])} `
  commandWords = command
  // A stop goes through the store, and must work while the far side is down.
  if (name === 'stop' && session !== undefined) return
  const { connectWorkspace } = await import('../../remote/index.ts')
  // A script may start the far side without naming it here, so this is no reason to refuse.
  const hint = /\bworkspace\b.*--root/s.test(workspace) ? undefined : setTimeout(hintAtFarSide, HINT_MS)
  connected = await connectWorkspace({ command }).finally(() => clearTimeout(hint))
  beforeExit(connected.close)
}

function hintAtFarSide(): void {
  const example = '--workspace "ssh box belay workspace --root /app"'
  console.error(`belay: Still waiting for the workspace. Its command must start the far side, as in ${example}.`)
}
