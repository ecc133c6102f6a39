import { resolve, sep } from 'node:path'
import { type Call, type CommandNeeds, NO_NEEDS, toJson } from '../../executor/index.ts'
import type { Baseline, CallChanges, PatchPart, Uncovered } from '../../messages/index.ts'
import { isEmpty, newId, snapshotFailed } from '../../messages/index.ts'
import { withDisclosed } from './disclosed.ts'
import type { PatchPlace } from './turn-log.ts'

/** A call that may change files. Its patch belongs to a message and a call of the outermost run. */
export interface RecordedCall extends PatchPlace {
  partId: string
  /** The absolute paths that it declared. Without them, it may change anything. */
  paths: string[] | undefined
  /** The strings in its arguments. */
  text: string
  /** The command that it leaves running. */
  background: string | undefined
  /** The paths whose content it has found to be in the conversation. */
  disclosed: Set<string>
  isLogged: boolean
  /** It reaches files only through the workspace, so it has ended there once its requests have. */
  throughWorkspace: boolean
  /** It needs none if the write log sees all that it does. */
  baseline: Promise<Baseline | undefined>
  state: 'open' | 'never-ran' | 'ended' | 'abandoned'
}

export function recordedCall(call: Call, worktree: string, place: PatchPlace): RecordedCall {
  const paths = call.writes?.map((path) => resolve(worktree, path))
  return {
    partId: call.partId,
    ...place,
    paths,
    text: paths ? '' : stringsIn(call.args).join('\n'),
    background: call.tool.leavesRunning?.(call.args),
    disclosed: new Set(),
    isLogged: false,
    throughWorkspace: call.tool.throughWorkspace === call.tool.execute,
    baseline: Promise.resolve(undefined),
    state: 'open',
  }
}

/** It is `undefined` for a call whose changes the write log would not see. */
export async function needsOf({ tool, args }: Call): Promise<CommandNeeds | undefined> {
  if (tool.logged?.execute === tool.execute) return tool.logged.needs(args)
  return tool.recording === 'log' ? NO_NEEDS : undefined
}

/** Whether two calls may touch the same file. */
export function overlap({ paths: a }: RecordedCall, { paths: b }: RecordedCall): boolean {
  const holds = (outer: string, inner: string): boolean => `${inner}${sep}`.startsWith(`${outer}${sep}`)
  return !a || !b || a.some((one) => b.some((other) => holds(one, other) || holds(other, one)))
}

/** The baselines of calls that are read together, and why any is missing. */
export async function baselinesOf(
  calls: readonly RecordedCall[],
): Promise<{ baselines: Baseline[]; failures: Uncovered[] }> {
  const taken = await Promise.allSettled(calls.map(({ baseline }) => baseline))
  const values = taken.flatMap((result) =>
    result.status === 'fulfilled' && result.value !== undefined ? [result.value] : [],
  )
  const reasons = new Set(taken.flatMap((result) => (result.status === 'rejected' ? [result.reason] : [])))
  return {
    baselines: [...new Set(values)],
    failures: [...reasons].flatMap((reason) => snapshotFailed(reason).uncovered),
  }
}

export function textOf(calls: readonly RecordedCall[]): string {
  return calls.map(({ text }) => text).join('\n')
}

/** The parts for what some calls changed together. What is true of the calls themselves goes on the first. */
export function patchPartsOf(
  recorded: readonly RecordedCall[],
  found: readonly CallChanges[],
  runId: string,
): PatchPart[] {
  const incomplete = recorded.some(({ state }) => state === 'abandoned')
  const calls = [...new Set(recorded.flatMap(({ calls }) => calls))]
  const background = recorded.flatMap(({ background: command }) => (command ? { runId, command } : []))
  const disclosed = recorded.map(({ disclosed }) => disclosed)
  return found.flatMap((changes, at): PatchPart[] => {
    if (isEmpty(changes) && !(incomplete && at === 0)) return []
    const part: PatchPart = { id: newId('prt'), type: 'patch', calls, ...withDisclosed(changes, disclosed) }
    return [
      at > 0 ? part : { ...part, ...(incomplete && { incomplete }), ...(background.length > 0 && { background }) },
    ]
  })
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value]
  return value && typeof value === 'object' ? Object.values(toJson(value) ?? {}).flatMap(stringsIn) : []
}
