// Counts what really took place in a project: calls that succeeded, and changes that were seen on the disk.
import type { ToolPart } from 'belay-agent'
import type { RevertOptions, RevertPreview } from 'belay-agent/session'
import type { Change, Event } from '../../test/undo/property/history.ts'
import { contentOf, isFolder, isGitSlot } from '../../test/undo/property/state.ts'
import { printTable, printTarget } from '../support.ts'
import type { Rig } from './rig.ts'

/** A run in which one of these never happened has not shown what the soak is for. */
const REQUIRED = [
  ...['commit', 'branch', 'checkout', 'stash', 'reset --hard', 'clean'].map((verb) => `commands: git ${verb}`),
  ...['rm', 'mv', 'chmod', 'a redirection', 'cut off by a stop'].map((kind) => `commands: ${kind}`),
  ...['.env', 'modes', "git's branch", "git's index"].map((what) => `changed by an undo or a redo: ${what}`),
  ...['whole', 'partial', 'with a merge', 'with a conflict'].map((kind) => `undos: ${kind}`),
  ...['file tools: write', 'file tools: edit', 'background commands: ended by an undo', 'changes by hand', 'redos'],
  ...['compactions: in a turn', 'compactions: on request', 'sessions: forked', 'gc'],
]

const PROGRAMS = /\b(?:git (?:reset -q --hard|[a-z]+)|rm|mv|cp|chmod|ln|sed|mkdir|printf|echo)\b/g
const GIT_COMMANDS = ['commit', 'branch', 'checkout', 'stash', 'reset --hard', 'clean', 'merge', 'rebase', 'prune']

/** A script's exit status is that of its last program, so only that one is counted. */
export function kindsOfCall({ name, args, status, details }: ToolPart): string[] {
  if (name !== 'shell') return status === 'succeeded' ? [`file tools: ${name}`] : []
  if (status === 'aborted') return ['commands: cut off by a stop']
  const { command, background } = args as { command: string; background?: boolean }
  if (status !== 'succeeded') return []
  if (background) return ['background commands: started']
  if ((details as { exitCode: number }).exitCode !== 0) return []
  const program = command.match(PROGRAMS)?.at(-1)?.replace(' -q', '') ?? ''
  const isRare = program.startsWith('git') && !GIT_COMMANDS.includes(program.slice('git '.length))
  const kind = isRare ? 'git, other' : program.replace(/printf|echo/, 'a redirection')
  return [`commands: ${kind}`, ...(command.includes('sleep 60 &') ? ['processes: left by a command'] : [])]
}

export function kindsOfChange({ actor, changes }: Event): string[] {
  if (actor.kind === 'person') return changes.length > 0 && !actor.during ? ['changes by hand'] : []
  const who = actor.kind === 'agent' ? 'changed by the agent' : 'changed by an undo or a redo'
  return changes.flatMap(whatChanged).map((what) => `${who}: ${what}`)
}

function whatChanged({ slot, before, after }: Change): string[] {
  if (isGitSlot(slot)) return [`git's ${slot.split('|')[1]}`]
  if (isFolder(before ?? after)) return ['folders']
  const edit = contentOf(before) === contentOf(after) ? 'modes' : 'files edited'
  return [before ? (after ? edit : 'files deleted') : 'files created', ...(slot === '.env' ? ['.env'] : [])]
}

export function kindsOfUndo({ paths, keep, only, git }: RevertOptions, report: RevertPreview): string[] {
  if (report.direction === 'redo') return ['redos']
  const isPartial = paths || keep || only || git === false
  return [
    isPartial ? 'undos: partial' : 'undos: whole',
    ...(report.merged.length > 0 ? ['undos: with a merge'] : []),
    ...(report.conflicts.length > 0 ? ['undos: with a conflict'] : []),
    ...(report.complete ? [] : ['undos: with something that stays']),
    ...report.effects.map(() => 'background commands: ended by an undo'),
  ]
}

export function printCounts(rigs: Rig[]): void {
  const kinds = [...new Set(rigs.flatMap(({ counts }) => [...counts.keys()]))].sort()
  const rowOf = (kind: string) => rigs.map(({ recording, counts }) => [recording, counts.get(kind) ?? 0])
  printTable(kinds.map((kind) => ({ what: kind, ...Object.fromEntries(rowOf(kind)) })))
  const missing = REQUIRED.filter((kind) => rigs.some(({ counts }) => !counts.has(kind)))
  const measured = missing.length > 0 ? `run it for longer to reach ${missing.join('; ')}` : `${REQUIRED.length} kinds`
  printTarget('each main kind of action took place on both runtimes', measured, missing.length === 0)
}
