import { z } from '@hono/zod-openapi'
import { ConfinedUndo } from '../confined-undo.ts'
import { type Route, route } from './route.ts'
import * as schemas from './schemas.ts'
import { detailOf } from './sessions.ts'
import * as undoSchemas from './undo-schemas.ts'

const dryRun = z.boolean().optional().describe('Change nothing, and answer with a preview')
const sessionOrPreview = z.union([undoSchemas.revertedSession, undoSchemas.report])

export const undoRoutes: Route[] = [
  route({
    method: 'get',
    path: '/sessions/{sessionId}/diff',
    name: 'diff',
    summary: 'What a turn changed, or the whole conversation',
    query: z.object({
      messageId: schemas.id.optional(),
      path: z.string().min(1).optional().describe('Only this file or folder, relative to the worktree'),
      maxLength: z.coerce
        .number()
        .int()
        .min(0)
        .optional()
        .describe('How many characters the patches may have together'),
    }),
    status: 200,
    answer: z.object({ files: z.array(schemas.fileDiff) }),
    handle: async ({ session, query: { messageId, path, maxLength } }) => ({
      files: await session.diff(messageId, { paths: path === undefined ? undefined : [path], maxLength }),
    }),
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}/log',
    name: 'log',
    summary: 'The turns, with what each changed and whether that is undone',
    query: z.object({ from: schemas.id.optional().describe('A message. The turns are numbered from its own on') }),
    status: 200,
    answer: z.object({ turns: z.array(undoSchemas.loggedTurn) }),
    handle: async ({ session, query }) => ({ turns: await session.log(query) }),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/revert',
    name: 'revert',
    summary: 'Take back what the agent did from a turn on, from a part on, or to chosen paths',
    body: undoSchemas.revertOptions
      .extend({ dryRun })
      // Without either, the library would preview the redo.
      .refine(({ messageId, paths }) => messageId !== undefined || paths !== undefined, {
        path: ['messageId'],
        message: 'Give a messageId, paths, or both',
      }),
    status: 200,
    answer: sessionOrPreview,
    async handle({ session, caller, body: { dryRun, ...options } }) {
      const undo = await ConfinedUndo.of(session, caller)
      if (dryRun) return undo.previewRevert(options)
      const report = await undo.revert(options)
      return { ...(await detailOf(session)), report }
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/unrevert',
    name: 'unrevert',
    summary: 'Bring back what a revert took',
    body: undoSchemas.unrevertOptions.extend({ dryRun }),
    status: 200,
    answer: sessionOrPreview,
    async handle({ session, caller, body: { dryRun, ...options } }) {
      const undo = await ConfinedUndo.of(session, caller)
      if (dryRun) return undo.previewUnrevert(options)
      const report = await undo.unrevert(options)
      return { ...(await detailOf(session)), report }
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/resume-undo',
    name: 'resumeUndo',
    summary: 'Retry or skip the compensation at which an undo or a redo stopped, and go on',
    body: z.strictObject({
      skip: z
        .union([z.boolean(), z.string().min(1)])
        .optional()
        .describe('Leave that call as it is. With an id, only if it is that call'),
    }),
    status: 200,
    answer: undoSchemas.revertedSession,
    async handle({ session, body }) {
      const { report } = await session.resumeUndo(body)
      return { ...(await detailOf(session)), report }
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/abandon-undo',
    name: 'abandonUndo',
    summary: 'Give up on an unfinished undo, and say where each of its files stands',
    status: 200,
    answer: undoSchemas.abandonReport,
    handle: ({ session }) => session.abandonUndo(),
  }),
]
