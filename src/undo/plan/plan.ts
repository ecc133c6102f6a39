import { createHash } from 'node:crypto'
import type { Message, PatchPart, RevertOptions, RevertPreview, Stay, UndonePaths } from '../../messages/index.ts'
import { checkOneOf, newId, patchesIn } from '../../messages/index.ts'
import type { Journal, SessionRecord } from '../../record/index.ts'
import type { SnapshotTracker, UndoOperations } from '../../snapshot/index.ts'
import type { EffectsPlan } from '../effects/plan.ts'
import { kindsOf } from '../kinds/index.ts'
import type { ChangeKind, KindPlan, PlanRequest } from '../kinds/kind.ts'
import { emptiedFolders } from './emptied-folders.ts'
import { reportOf } from './report.ts'
import type { Selection } from './selection.ts'
import { stepsOf } from './steps.ts'

/** What planning needs from the session. */
export interface Planner {
  tracker: SnapshotTracker | undefined
  /** Throws if there is no tracker. */
  operations(): UndoOperations
}

export interface Plan {
  report: RevertPreview
  journal: Omit<Journal, 'summary'>
  /** The background commands that have to be ended first. */
  toEnd: StartedCommand[]
}

export type StartedCommand = NonNullable<PatchPart['background']>[number]

interface PlanOptions extends Pick<RevertOptions, 'onConflict' | 'paths'> {
  /** False for a preview. */
  willApply: boolean
  /** The scripts of the background commands that this undo has ended already. */
  ended: string[] | undefined
}

/** Works out an undo or a redo, and its report. It changes nothing. */
export async function planUndo(
  planner: Planner,
  record: SessionRecord,
  selection: Selection,
  calls: EffectsPlan,
  { onConflict, paths, willApply, ended }: PlanOptions,
): Promise<Plan> {
  if (onConflict !== undefined) checkOneOf('onConflict', onConflict, ['skip', 'overwrite'])
  const { operations } = planner
  const { direction, mark, choices, messages, takeBack } = selection
  const steps = await stepsOf(record, selection, operations)
  const toEnd = paths || ended ? [] : await runningCommands(planner, messages)
  const endingRuns = runsOf(toEnd)
  const worktreeMode = takeBack.find(({ removedWorktree }) => removedWorktree)?.removedWorktree

  const request = { direction, steps, onConflict, willApply, endingRuns, mayCreateWorktree: worktreeMode !== undefined }
  const planned = await planKinds(kindsOf(operations), request)
  const undone = { ...selection.undone, after: withPathsAsBefore(selection.undone, planned.left) }
  const gitStays = [
    ...(record.pendingUndo?.gitStays ?? []).filter(({ path = '' }) => !selection.isRedone(path)),
    ...planned.gitItems.flatMap(({ repository, outcome, message }): Stay[] =>
      outcome === 'stays' ? [{ path: repository, reason: 'git', message }] : [],
    ),
  ]
  const skipped = planned.conflicts.flatMap(({ path, resolution }) => (resolution === 'skip' ? path : []))
  const ending = ended ?? toEnd.map(({ command }) => command)
  const emptied = await emptiedFolders(selection, operations)
  const files = digestOf([planned.digest, emptied])
  const rounds = calls.steps.map(({ effect, round }, at) => [effect.id, round, calls.effects[at]?.canRedo])
  return {
    toEnd,
    report: {
      ...reportOf({
        selection,
        planned,
        undone: undone.after,
        emptied,
        gitStays,
        ending,
        calls,
        tracker: planner.tracker,
      }),
      token: [digestOf([direction, mark, selection.undone, messages.at(-1)?.id, ...rounds]), files].join('.'),
    },
    journal: {
      id: newId('undo'),
      why: direction,
      changes: planned.changes,
      git: planned.gitSteps,
      undone,
      gitStays,
      overwritten: planned.conflicts.flatMap(({ path, resolution }) => (resolution === 'overwrite' ? path : [])),
      repositories: steps.repositories,
      ...(calls.steps.length > 0 && { effects: { steps: calls.steps, epoch: record.epoch } }),
      ...(choices && { choices }),
      ...(worktreeMode !== undefined && { worktreeMode }),
      ...(mark && { revert: { ...mark, ...(skipped.length > 0 && { skipped }) } }),
    },
  }
}

/** A token's first half stands for what was asked, and its second half for the files. */
export function isSameRequest(token: unknown, other: string): boolean {
  return typeof token === 'string' && token.split('.')[0] === other.split('.')[0]
}

export function isToken(value: unknown): boolean {
  return typeof value === 'string' && /^[0-9a-f]{16}\.[0-9a-f]{16}$/.test(value)
}

export async function planKinds(kinds: readonly ChangeKind[], request: PlanRequest): Promise<Required<KindPlan>> {
  const plans: KindPlan[] = []
  for (const kind of kinds) plans.push(await kind.plan(request))
  const all = <T>(pick: (plan: KindPlan) => T[] | undefined): T[] => plans.flatMap((plan) => pick(plan) ?? [])
  return {
    changes: all(({ changes }) => changes),
    gitSteps: all(({ gitSteps }) => gitSteps),
    restored: all(({ restored }) => restored),
    merged: all(({ merged }) => merged),
    conflicts: all(({ conflicts }) => conflicts),
    gitItems: all(({ gitItems }) => gitItems),
    left: all(({ left }) => left),
    digest: all(({ digest }) => digest),
  }
}

/** What is undone afterwards, given that `paths` are not changed and so stay as they were. */
export function withPathsAsBefore({ before, after }: Selection['undone'], paths: readonly string[]): UndonePaths {
  const unchanged = new Set(paths)
  const entries = Object.keys({ ...before, ...after }).map((id): [string, string[]] => [
    id,
    [
      ...(after[id] ?? []).filter((path) => !unchanged.has(path)),
      ...(before[id] ?? []).filter((path) => unchanged.has(path)),
    ],
  ])
  return Object.fromEntries(entries.filter(([, paths]) => paths.length > 0))
}

export function runsOf(commands: readonly StartedCommand[]): string[] {
  return [...new Set(commands.map(({ runId }) => runId))]
}

async function runningCommands(
  { tracker, operations }: Planner,
  messages: readonly Message[],
): Promise<StartedCommand[]> {
  const started = tracker ? patchesIn(messages).flatMap(({ background = [] }) => background) : []
  const running = started.length > 0 ? await operations().runsWithCommands(runsOf(started)) : []
  return started.filter(({ runId }) => running.includes(runId))
}

function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16)
}
