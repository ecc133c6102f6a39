// The shapes of the results of snapshot operations. Many are stored with the session, so unknown fields are dropped.

import { z } from 'zod'
import type {
  AbandonReport,
  CallChanges,
  ChangesOnRequest,
  CommandEnding,
  CommandInfo,
  Conflict,
  DiffSummary,
  FileDiff,
  GitChange,
  GitItem,
  PathChange,
  TrashItem,
  Uncovered,
} from '../../messages/index.ts'
import { UNCOVERED_REASONS } from '../../messages/index.ts'
import type {
  DiskUse,
  FilePlan,
  LogPosition,
  LogReading,
  Reading,
  SnapshotOperations,
  TrashEntry,
  UndoOperations,
  UndoPlan,
} from '../../snapshot/index.ts'
import type { EarlyReading, EarlySummary } from '../protocol.ts'
import { count, flag, name, path, sentence, shape } from './replies.ts'

type Results<Operations> = {
  [Name in keyof Operations]: Operations[Name] extends (...args: never[]) => Promise<infer Value>
    ? z.ZodType<Value>
    : never
}

const nothing = z.null().transform(() => undefined)
const paths = z.array(path)
const hash = z.string().regex(/^[0-9a-f]{40,64}$/)
const heads = z.record(path, name)
const baseline = z.record(z.string(), z.json())
const entry = z.object({ mode: count, hash: hash.optional() }).optional()
const changes = z.array(shape<PathChange>({ path, before: entry, after: entry, private: flag }))
const parts = z.array(sentence).optional()
const gitChange = shape<GitChange>({ path, before: name.optional(), after: name.optional(), parts })

const uncovered = z.array(
  shape<Uncovered>({
    path: path.optional(),
    reason: z.enum(UNCOVERED_REASONS),
    message: sentence,
  }),
)

const callChanges = shape<CallChanges>({
  changes,
  uncovered,
  how: z.enum(['declared', 'logged', 'compared', 'compared-basic']).optional(),
  uncertain: flag,
  besideApp: paths.optional(),
  git: z.array(gitChange).optional(),
  outside: changes.optional(),
  removedWorktree: count.optional(),
  onlyCopies: paths.optional(),
  contested: paths.optional(),
  ceded: paths.optional(),
  databases: paths.optional(),
  unwatched: paths.optional(),
  heads: heads.optional(),
  headsBefore: heads.optional(),
  onRequest: shape<ChangesOnRequest>({
    writer: z.enum(['background', 'unknown']),
    changes,
    unsaved: paths.optional(),
  }).optional(),
})

const position = shape<LogPosition>({ id: name, segment: count, since: z.number(), sweep: name.optional() })

const logReading = shape<LogReading>({
  patches: z.array(callChanges),
  next: position,
  unfinished: paths,
  touched: paths,
  isDead: z.boolean(),
})

const diffs = z.array(
  shape<FileDiff>({
    file: path,
    patch: z.string(),
    additions: count,
    deletions: count,
    status: z.enum(['added', 'deleted', 'modified']),
    private: flag,
    omitted: z.object({ length: z.number() }).optional(),
  }),
)

const summary = shape<DiffSummary>({
  diffs,
  total: z.object({ additions: count, deletions: count, files: count }).optional(),
})

const conflict = shape<Conflict>({
  path,
  reason: z.enum(['edited', 'crash', 'open-file', 'database', 'other-branch', 'unreadable']),
  message: sentence,
  hunks: z.array(z.object({ line: count, current: z.string(), replacement: z.string() })).optional(),
  resolution: z.enum(['skip', 'overwrite']).optional(),
})

const gitItems = z.array(
  shape<GitItem>({
    repository: path,
    kind: z.enum(['repository', 'head', 'branch', 'tag', 'stash', 'index', 'config', 'hook', 'operation', 'push']),
    name: path.optional(),
    outcome: z.enum(['restored', 'merged', 'stays']),
    doubtful: z.boolean(),
    message: sentence,
  }),
)

const trashItem = shape<TrashItem>({
  id: name,
  path,
  at: z.number(),
  why: z.enum(['undo', 'redo', 'restore']),
  passedOver: flag,
})

const commandInfo = shape<CommandInfo>({
  id: z.string().regex(/^[\w-]{1,40}$/),
  command: z.string().max(2 ** 20),
  startedBy: z.enum(['agent', 'app']),
  startedAt: z.number(),
  running: z.boolean(),
  end: shape<CommandEnding>({
    reason: z.enum(['exited', 'stopped', 'lost']),
    at: z.number(),
    exitCode: z.int().nullable(),
    signal: name.nullable(),
    survivors: z.array(name).optional(),
  }).optional(),
})

export const RESULTS: Results<SnapshotOperations> = {
  track: hash,
  patch: z.object({ hash, files: paths }),
  restore: nothing,
  revert: nothing,
  diff: z.string(),
  diffFull: diffs,
  lastTree: hash,
  baseline,
  changesSince: z.object({ changes, uncovered }),
  diffChanges: diffs,
  planUndo: shape<UndoPlan>({ changes, restored: paths, merged: paths, conflicts: paths }),
  apply: z.object({ skipped: paths }),
  share: nothing,
  release: nothing,
}

export const UNDO_RESULTS: Results<UndoOperations> = {
  beginCall: baseline,
  endCalls: callChanges,
  dropCalls: nothing,
  openLog: z.union([z.object({ position, blocksPrivileges: z.boolean() }), z.object({ unavailable: sentence })]),
  readLog: logReading,
  trimLog: nothing,
  closeLog: nothing,
  beginSweep: nothing,
  endSweep: callChanges,
  dropSweep: nothing,
  isSmall: z.boolean(),
  diffWithin: summary,
  planFiles: shape<FilePlan>({
    changes,
    restored: paths,
    merged: paths,
    conflicts: z.array(conflict),
    left: paths,
    digest: name,
  }),
  applyFiles: z.object({ skipped: paths }),
  cleanUp: nothing,
  abandon: shape<AbandonReport>({
    files: z.array(z.object({ path, state: z.enum(['done', 'not-done', 'unknown']) })),
    notes: z.array(sentence).optional(),
  }),
  absent: paths,
  headsOf: heads,
  planGit: z.object({ steps: z.array(gitChange), items: gitItems }),
  applyGit: z.object({ skipped: gitItems }),
  addToTrash: nothing,
  removeFromTrash: count,
  listTrash: z.array(trashItem),
  readTrash: z.array(
    shape<TrashEntry>({ file: changes.element.optional(), git: gitChange.optional(), together: changes }),
  ),
  dropPlans: nothing,
  runsWithCommands: z.array(name),
  endCommands: z.array(sentence),
  adoptFrom: nothing,
  listCommands: z.object({ commands: z.array(commandInfo).max(1_000), version: z.string().max(100_000) }),
  startCommand: commandInfo,
  readCommand: z.object({ text: z.string().max(2 ** 20), start: count, length: count, command: commandInfo }),
  stopCommand: commandInfo,
  dropCommands: nothing,
}

export const diskUse = shape<DiskUse>({
  before: z.number(),
  after: z.number(),
  repaired: paths.optional(),
  failed: z.array(z.object({ repository: path, code: name, message: sentence })).optional(),
})

const EARLY = {
  readLog: shape<EarlyReading>({ after: count, value: logReading }).nullable(),
  endCalls: shape<EarlyReading>({ after: count, value: callChanges }).nullable(),
}

export function earlyReading({ operation }: Reading): z.ZodType<EarlyReading | null> {
  return EARLY[operation]
}

export const earlySummary = shape<EarlySummary>({ added: z.array(changes), summary }).nullable()
