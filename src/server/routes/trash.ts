import { z } from '@hono/zod-openapi'
import { ConfinedUndo } from '../confined-undo.ts'
import { type Route, route } from './route.ts'
import * as schemas from './schemas.ts'
import * as undoSchemas from './undo-schemas.ts'

export const trashRoutes: Route[] = [
  route({
    method: 'get',
    path: '/sessions/{sessionId}/trash',
    name: 'trash',
    summary: 'What undos and redos have replaced or deleted, the latest first',
    status: 200,
    answer: z.object({ items: z.array(undoSchemas.trashItem) }),
    handle: async ({ session }) => ({ items: await session.trash() }),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/trash/{itemId}/restore',
    name: 'restoreFromTrash',
    summary: 'Bring an item back. What it replaces goes to the trash',
    body: z.strictObject({ to: undoSchemas.path.optional().describe('A path in the worktree; by default its own') }),
    status: 200,
    answer: undoSchemas.restoreResult,
    async handle({ c, session, caller, body: { to } }) {
      const undo = await ConfinedUndo.of(session, caller)
      return undo.restoreFromTrash(c.req.param('itemId') ?? '', to)
    },
  }),
  route({
    method: 'delete',
    path: '/sessions/{sessionId}/trash',
    name: 'purgeTrash',
    summary: 'Empty the trash for good',
    status: 200,
    answer: z.object({ purged: schemas.count }),
    handle: ({ session }) => session.purgeTrash(),
  }),
]
