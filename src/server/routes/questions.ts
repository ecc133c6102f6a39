import { z } from '@hono/zod-openapi'
import { type Route, route } from './route.ts'
import * as schemas from './schemas.ts'

const content = z.union([
  z.string(),
  z.array(
    z.discriminatedUnion('type', [
      z.strictObject({ type: z.literal('text'), text: z.string() }),
      z.strictObject({ type: z.literal('image'), mediaType: z.string(), data: z.string().describe('Base64') }),
    ]),
  ),
])

const change = z
  .object({
    path: z.string(),
    status: z.enum(['added', 'modified']),
    patch: z.string().optional().describe('A unified diff, unless it is too large'),
    private: z.literal(true).optional().describe('The patch has only the text that the agent sent'),
  })
  .openapi('PendingChange')

/** What a turn can wait for: approvals, and the results of client tools. */
export const questionRoutes: Route[] = [
  route({
    method: 'get',
    path: '/sessions/{sessionId}/permissions',
    name: 'pendingPermissions',
    summary: 'The calls that wait for an answer',
    status: 200,
    answer: z.object({ pending: z.array(schemas.pendingPermission) }),
    handle: async ({ session }) => ({ pending: await session.pendingPermissions() }),
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}/permissions/{requestId}/change',
    name: 'pendingChange',
    summary: 'What a write or an edit that waits for approval would do to its file',
    status: 200,
    answer: z.object({ change: change.optional() }),
    handle: async ({ c, session }) => ({ change: await session.pendingChange(c.req.param('requestId') ?? '') }),
  }),
  route({
    method: 'put',
    path: '/sessions/{sessionId}/permissions',
    name: 'setPermissionMode',
    summary: 'Set the permission mode, and close the breaker',
    body: z.strictObject({ mode: schemas.permissionMode }),
    status: 204,
    handle: ({ session, body }) => session.setPermissionMode(body.mode),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/permissions/{requestId}',
    name: 'replyPermission',
    summary: 'Answer a question about a call. A turn that only waited is resumed',
    body: z.strictObject({
      reply: z.enum(['allow', 'always', 'deny']),
      reason: z.string().optional().describe('The model is told of it'),
      by: z.string().optional().describe('Who answered. It is stored as given'),
      args: z.record(z.string(), z.unknown()).optional().describe("All of the arguments, in place of the model's"),
    }),
    status: 204,
    async handle({ c, session, runs, body }) {
      const answer = { ...body, messages: 'turn' } as const
      await runs.during(session.id, () => session.replyPermission(c.req.param('requestId') ?? '', answer))
    },
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}/results',
    name: 'pendingResults',
    summary: 'The calls of client tools that wait for their results',
    status: 200,
    answer: z.object({ pending: z.array(schemas.pendingPermission) }),
    handle: async ({ session }) => ({ pending: await session.pendingResults() }),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/results/{requestId}',
    name: 'replyResult',
    summary: "Give a client tool's call its result. A turn that only waited is resumed",
    body: z.strictObject({ content, details: z.unknown().optional(), isError: z.boolean().optional() }),
    status: 204,
    async handle({ c, session, runs, body }) {
      await runs.during(session.id, () =>
        session.replyResult(c.req.param('requestId') ?? '', body, { messages: 'turn' }),
      )
    },
  }),
]
