// The shapes that several routes share. A handler that answers with another shape does not compile.
import { z } from '@hono/zod-openapi'
import {
  type FileDiff,
  PERMISSION_MODES,
  type PendingPermission,
  type PromptInput,
  type RevertMark,
  type Usage,
} from '../../messages/index.ts'

export const count = z.number().int()
export const paths = z.array(z.string())

export const id = z.string().min(1).max(200)
export const permissionMode = z.enum(PERMISSION_MODES)

const providerOptions = z
  .record(z.string(), z.record(z.string(), z.any()))
  .optional()
  .describe('Settings for this part, by provider')

export const promptParts = z.array(
  z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('text'), text: z.string(), providerOptions }),
    z.strictObject({
      type: z.literal('file'),
      mediaType: z.string(),
      data: z.string().describe('Base64, or an http(s) URL for the provider to fetch'),
      filename: z.string().optional(),
      providerOptions,
    }),
  ]),
)

export const promptInput = z.union([z.string(), promptParts]).openapi('PromptInput') satisfies z.ZodType<PromptInput>

/** Compiles only if the schema has every field of `T`, optional ones included, and no others. */
export function describing<T>() {
  return <Schema extends z.ZodType<T>>(schema: Schema & SameFields<z.infer<Schema>, T>): Schema => schema
}

type SameFields<A, B> = [keyof A, keyof B, B] extends [keyof B, keyof A, A] ? unknown : never

const point = z.object({ messageId: id, partId: id.optional() })

export const revertMark = describing<RevertMark>()(
  z.object({
    ...point.shape,
    only: z.enum(['files', 'conversation']).optional(),
    files: point.optional().describe('Where files are undone from, if the conversation is undone from another point'),
    someFiles: z
      .object({ allFrom: point.optional().describe('Where all files are undone from, if they are') })
      .optional()
      .describe("Present if the files' boundary is that of some paths alone"),
    skipped: paths.optional().describe('The paths that were left, as other changes were in the way'),
  }),
)

export const listedSession = z
  .object({
    id,
    title: z.string(),
    worktree: z.string().optional(),
    workspace: z
      .object({ host: z.string(), sessionId: id.describe('The session that it was first given to') })
      .optional()
      .describe('Present if the worktree is on another machine'),
    forkedFrom: z.object({ sessionId: id, messageId: id.optional() }).optional().describe('Present on a fork'),
    metadata: z.record(z.string(), z.unknown()),
    createdAt: count,
    updatedAt: count,
    summary: z.object({ additions: count, deletions: count, files: count }),
    revert: revertMark.optional(),
    unfinishedUndo: z
      .object({ message: z.string(), call: z.object({ callId: z.string(), name: z.string() }).optional() })
      .optional()
      .describe('An undo is half done. Prompts are refused until it is finished or abandoned'),
    program: z
      .string()
      .optional()
      .describe('The command that belay exec is running. Prompts are refused until it ends'),
    status: z.object({ type: z.enum(['idle', 'busy', 'retry', 'waiting', 'stopping']) }),
  })
  .openapi('ListedSession')

export const session = z
  .object({
    ...listedSession.shape,
    waiting: z.array(z.object({ id, runId: id, input: promptInput, state: z.enum(['queue', 'steer', 'unsent']) })),
    permissions: z.object({ mode: permissionMode.optional(), breakerOpen: z.boolean() }),
  })
  .openapi('Session')

export const message = z
  .object({
    id,
    role: z.enum(['user', 'assistant']),
    createdAt: count,
    parts: z.array(z.object({ id, type: z.string() }).openapi({ additionalProperties: true })),
  })
  .openapi('Message', { additionalProperties: true })

export const fileDiff = describing<FileDiff>()(
  z
    .object({
      file: z.string(),
      patch: z.string().describe('A unified diff'),
      additions: count,
      deletions: count,
      status: z.enum(['added', 'deleted', 'modified']),
      private: z.literal(true).optional().describe('The content may be secret, so `patch` gives only sizes'),
      omitted: z.object({ length: count }).optional().describe('The diff, of about `length` characters, is left out'),
    })
    .openapi('FileDiff'),
)

export const pendingPermission = z
  .object({ requestId: id, callId: z.string(), name: z.string(), args: z.unknown() })
  .openapi('PendingPermission') satisfies z.ZodType<PendingPermission>

export const usage = z.object({
  inputTokens: count,
  outputTokens: count,
  cacheReadTokens: count,
  cacheWriteTokens: count,
  incomplete: z.boolean(),
}) satisfies z.ZodType<Usage>

export const problem = z
  .object({
    title: z.string(),
    status: count,
    code: z.string(),
    detail: z.string(),
    files: paths.optional(),
    endedNote: z
      .string()
      .optional()
      .describe('The sentence of detail that names the background commands which a refused undo has ended'),
  })
  .openapi('Problem')
