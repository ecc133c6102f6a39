// The shapes of undo's requests and reports. Each is checked against the library's type.
import { z } from '@hono/zod-openapi'
import type {
  AbandonReport,
  Conflict,
  ConflictHunk,
  Effect,
  GitItem,
  LoggedFile,
  LoggedTurn,
  RestoreResult,
  RevertOptions,
  RevertPreview,
  Stay,
  TrashItem,
  Uncovered,
  UnrevertOptions,
} from '../../messages/index.ts'
import { UNCOVERED_REASONS } from '../../messages/index.ts'
import { count, describing, fileDiff, id, paths, revertMark, session } from './schemas.ts'

export const path = z.string().max(4_096)
const onConflict = z.enum(['skip', 'overwrite'])

export const unrevertOptions = describing<UnrevertOptions>()(
  z.strictObject({
    onConflict: onConflict.optional(),
    expect: id.optional().describe("A preview's token. If the plan is no longer that one, the code is `preview-stale`"),
    effects: z.boolean().optional().describe("Run the `undo` or `redo` of the calls' tools; true by default"),
    strict: z.boolean().optional().describe('Change nothing unless all that was asked for can be done'),
  }),
)

export const revertOptions = describing<RevertOptions>()(
  z.strictObject({
    messageId: id.optional().describe('Required without `paths`'),
    partId: id.optional(),
    only: revertMark.shape.only,
    paths: z.array(path).readonly().optional().describe('Take back these alone, and leave the conversation'),
    keep: z.array(path).readonly().optional().describe('Take back all but these'),
    outside: z.boolean().optional().describe('Also take back changes outside the worktree; false by default'),
    git: z.boolean().optional().describe("Also take back git's state; true by default"),
    ...unrevertOptions.shape,
  }),
)

const uncovered = describing<Uncovered>()(
  z
    .object({
      path: z.string().optional(),
      reason: z.enum(UNCOVERED_REASONS),
      message: z.string(),
    })
    .openapi('Uncovered'),
)

const gitItem = describing<GitItem>()(
  z
    .object({
      repository: z.string().describe("The repository's `.git`, relative to the worktree"),
      kind: z.enum(['repository', 'head', 'branch', 'tag', 'stash', 'index', 'config', 'hook', 'operation', 'push']),
      name: z.string().optional(),
      outcome: z.enum(['restored', 'merged', 'stays']),
      doubtful: z.boolean(),
      message: z.string(),
    })
    .openapi('GitItem'),
)

const hunk = describing<ConflictHunk>()(z.object({ line: count, current: z.string(), replacement: z.string() }))

const conflict = describing<Conflict>()(
  z
    .object({
      path: z.string(),
      reason: z.enum(['edited', 'crash', 'open-file', 'database', 'other-branch', 'unreadable']),
      message: z.string(),
      hunks: z.array(hunk).optional().describe('What overwriting replaces. Absent for a whole file, or a private one'),
      resolution: onConflict.optional(),
    })
    .openapi('Conflict'),
)

const stay = describing<Stay>()(
  z
    .object({
      path: z.string().optional(),
      reason: z.enum([
        'kept',
        'conversation-only',
        'conflict',
        'outside',
        'background',
        'only-copy',
        'other-session',
        'app-command',
        'git',
        'effect',
        'uncovered',
      ]),
      message: z.string(),
    })
    .openapi('Stay'),
)

const effect = describing<Effect>()(
  z.object({
    kind: z.enum(['background-command', 'undo', 'redo']),
    message: z.string(),
    callId: z.string().optional(),
    name: z.string().optional(),
    canRedo: z.boolean().optional(),
  }),
)

export const report = describing<RevertPreview>()(
  z
    .object({
      direction: z.enum(['undo', 'redo']),
      complete: z.boolean().describe("Whether no change of the agent's stays"),
      restored: paths.describe('These go back exactly'),
      deleted: paths.describe('Those of `restored` that go back to not existing'),
      merged: paths.describe('These keep the changes that were made since'),
      reapplied: paths.describe("These were undone, and get the agent's changes again"),
      conflicts: paths.describe('These need `onConflict`'),
      conflictDetails: z.array(conflict),
      doubtful: paths.describe("These changed while a command ran, so they may be someone else's work"),
      outside: paths.describe('The recorded changes outside the worktree, as absolute paths'),
      unclaimed: paths.describe("What changed during the turns, but not by the agent's commands"),
      git: z.array(gitItem),
      effects: z.array(effect),
      uncovered: z.array(uncovered),
      stays: z.array(stay),
      notes: z.array(z.string()),
      token: z.string().describe('Send it as `expect`, with the same other options'),
    })
    .openapi('RevertPreview'),
)

export const revertedSession = z.object({ ...session.shape, report }).openapi('RevertedSession')

const loggedFile = describing<LoggedFile>()(
  z.object({ path: z.string(), status: fileDiff.shape.status, undone: z.boolean() }),
)

export const loggedTurn = describing<LoggedTurn>()(
  z
    .object({
      number: count,
      messageId: id,
      createdAt: count,
      prompt: z.string(),
      status: z.enum(['completed', 'terminated', 'stopped', 'aborted', 'failed', 'max-steps', 'waiting']).optional(),
      files: z.array(loggedFile),
      git: z.array(z.object({ path: z.string(), undone: z.boolean() })),
      uncovered: z.array(uncovered),
      conversationUndone: z.boolean(),
    })
    .openapi('LoggedTurn'),
)

export const trashItem = describing<TrashItem>()(
  z
    .object({
      id,
      path: z.string(),
      at: count,
      why: z.enum(['undo', 'redo', 'restore']),
      passedOver: z.literal(true).optional(),
    })
    .openapi('TrashItem'),
)

export const restoreResult = describing<RestoreResult>()(
  z.object({ path: z.string(), replaced: z.boolean(), git: z.array(gitItem) }).openapi('RestoreResult'),
)

export const abandonReport = describing<AbandonReport>()(
  z
    .object({
      files: z.array(z.object({ path: z.string(), state: z.enum(['done', 'not-done', 'unknown']) })),
      notes: z.array(z.string()).optional(),
    })
    .openapi('AbandonReport'),
)
