import { z } from '@hono/zod-openapi'
import { type Route, route } from './route.ts'
import * as schemas from './schemas.ts'
import { detailOf } from './sessions.ts'

const choices = {
  onConflict: z.enum(['skip', 'overwrite']).optional(),
  dryRun: z.boolean().optional().describe('Change nothing, and answer with a preview'),
}
const sessionOrPreview = z.union([schemas.session, schemas.revertPreview])

export const undoRoutes: Route[] = [
  route({
    method: 'get',
    path: '/sessions/{sessionId}/diff',
    name: 'diff',
    summary: 'What a turn changed, or the whole conversation',
    query: z.object({ messageId: schemas.id.optional() }),
    status: 200,
    answer: z.object({ files: z.array(schemas.fileDiff) }),
    handle: async ({ session, query }) => ({ files: await session.diff(query.messageId) }),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/revert',
    name: 'revert',
    summary: 'Take back what the agent did from a turn on, or from a part',
    body: schemas.revertMark.extend(choices),
    status: 200,
    answer: sessionOrPreview,
    async handle({ session, body: { dryRun, onConflict, ...target } }) {
      if (dryRun) return session.previewRevert(target)
      await session.revert({ ...target, onConflict })
      return detailOf(session)
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/unrevert',
    name: 'unrevert',
    summary: 'Bring back what a revert took',
    body: z.strictObject(choices),
    status: 200,
    answer: sessionOrPreview,
    async handle({ session, body: { dryRun, onConflict } }) {
      if (dryRun) return session.previewRevert()
      await session.unrevert({ onConflict })
      return detailOf(session)
    },
  }),
]
