// The shapes that several routes share. A handler that answers with another shape does not compile.
import { z } from '@hono/zod-openapi'
import {
  type FileDiff,
  PERMISSION_MODES,
  type PendingPermission,
  type PromptInput,
  type RevertMark,
  type RevertPreview,
  type Usage,
} from '../../messages/index.ts'

const count = z.number().int()
const paths = z.array(z.string())

export const id = z.string().min(1).max(200)
export const permissionMode = z.enum(PERMISSION_MODES)

export const promptParts = z.array(
  z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('text'), text: z.string() }),
    z.strictObject({
      type: z.literal('file'),
      mediaType: z.string(),
      data: z.string().describe('Base64, or an http(s) URL for the provider to fetch'),
      filename: z.string().optional(),
    }),
  ]),
)

export const promptInput = z.union([z.string(), promptParts]).openapi('PromptInput') satisfies z.ZodType<PromptInput>

export const revertMark = z.strictObject({
  messageId: id,
  partId: id.optional(),
  only: z.enum(['files', 'conversation']).optional(),
}) satisfies z.ZodType<RevertMark>

export const listedSession = z
  .object({
    id,
    title: z.string(),
    worktree: z.string().optional(),
    metadata: z.record(z.string(), z.unknown()),
    createdAt: count,
    updatedAt: count,
    summary: z.object({ additions: count, deletions: count, files: count }),
    revert: revertMark.optional(),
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

export const fileDiff = z
  .object({
    file: z.string(),
    patch: z.string().describe('A unified diff'),
    additions: count,
    deletions: count,
    status: z.enum(['added', 'deleted', 'modified']),
  })
  .openapi('FileDiff') satisfies z.ZodType<FileDiff>

export const revertPreview = z
  .object({
    restored: paths,
    deleted: paths,
    merged: paths,
    conflicts: paths,
    uncovered: z.array(z.object({ path: z.string().optional(), reason: z.string(), message: z.string() })),
  })
  .openapi('RevertPreview') satisfies z.ZodType<Pick<RevertPreview, 'restored' | 'deleted' | 'merged' | 'conflicts'>>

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
  .object({ title: z.string(), status: count, code: z.string(), detail: z.string(), files: paths.optional() })
  .openapi('Problem')
