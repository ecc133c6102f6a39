import { z } from '@hono/zod-openapi'
import { BusyError } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { createOnce, requestKey } from './create-once.ts'
import { type Route, route } from './route.ts'
import * as schemas from './schemas.ts'

const page = z.object({ limit: z.coerce.number().int().min(1).max(1_000).optional(), cursor: z.string().optional() })

export async function detailOf(session: Session): Promise<z.infer<typeof schemas.session>> {
  const { info, ...state } = await session.state()
  return { ...info, ...state }
}

export const sessionRoutes: Route[] = [
  route({
    method: 'get',
    path: '/config',
    name: 'config',
    summary: 'What a front end needs to know about the agent',
    status: 200,
    answer: z.object({
      model: z.string().optional(),
      demo: z.boolean(),
      permissionMode: schemas.permissionMode,
      root: z.string().optional(),
      workspace: z
        .object({ host: z.string() })
        .optional()
        .describe('Present if all sessions work on this other machine'),
      suggestions: z.array(z.object({ prompt: z.string(), about: z.string() })),
    }),
    async handle({ options, caller }) {
      const { model, demo = false, permissionMode = 'ask', suggestions = [] } = options.config ?? {}
      const given = options.runtime.workspace
      const workspace = typeof given === 'object' ? { host: given.host } : undefined
      return { model, demo, permissionMode, root: caller.root, workspace, suggestions }
    },
  }),
  route({
    method: 'post',
    path: '/sessions',
    name: 'createSession',
    summary: 'Create a session',
    body: z.strictObject({
      worktree: z.string().max(4_096).optional().describe('A folder under the root; by default the root'),
      title: z.string().max(500).optional(),
      key: requestKey,
    }),
    status: 201,
    answer: schemas.session,
    async handle({ options: { runtime, defaultWorktree }, caller, body }) {
      const { root, metadata } = caller
      const create = async (id?: string): Promise<Session> => {
        const path = body.worktree ?? (root && defaultWorktree ? await defaultWorktree(root) : root)
        const worktree = path === undefined ? undefined : caller.worktree(path)
        return runtime.createSession({ id, worktree, title: body.title, metadata, check: caller.checkNew })
      }
      return detailOf(await createOnce(runtime, caller, body, create))
    },
  }),
  route({
    method: 'get',
    path: '/sessions',
    name: 'listSessions',
    summary: 'List sessions, the latest first',
    query: page,
    status: 200,
    answer: z.object({ sessions: z.array(schemas.listedSession), cursor: z.string().optional() }),
    async handle({ options: { runtime, lists = () => true }, caller, query: { limit = 100, cursor } }) {
      const sessions: z.infer<typeof schemas.listedSession>[] = []
      // The store filters by metadata, but knows nothing of the root.
      do {
        const next = await runtime.listSessions({ metadata: caller.metadata, limit: limit - sessions.length, cursor })
        sessions.push(...next.sessions.filter((info) => caller.sees(info) && lists(info)))
        cursor = next.cursor
      } while (cursor !== undefined && sessions.length < limit)
      return { sessions, cursor }
    },
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}',
    name: 'getSession',
    summary: 'A session, with its status, waiting prompts and permission mode',
    status: 200,
    answer: schemas.session,
    handle: ({ session }) => detailOf(session),
  }),
  route({
    method: 'patch',
    path: '/sessions/{sessionId}',
    name: 'updateSession',
    summary: 'Rename a session',
    body: z.strictObject({ title: z.string() }),
    status: 200,
    answer: schemas.session,
    async handle({ session, body }) {
      await session.update(body)
      return detailOf(session)
    },
  }),
  route({
    method: 'delete',
    path: '/sessions/{sessionId}',
    name: 'deleteSession',
    summary: 'Delete an idle session. Its files stay',
    status: 204,
    handle: ({ options, session }) => options.runtime.deleteSession(session.id),
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}/messages',
    name: 'messages',
    summary: 'All messages, or the latest `limit`, in order. The cursor leads to those before them',
    query: page,
    status: 200,
    answer: z.object({ messages: z.array(schemas.message), cursor: z.string().optional() }),
    async handle({ session, query: { limit, cursor } }) {
      // One more shows whether there is an earlier page.
      const messages = await session.messages({ limit: limit && limit + 1, before: cursor })
      return limit && messages.length > limit ? { messages: messages.slice(1), cursor: messages[1]?.id } : { messages }
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/fork',
    name: 'fork',
    summary: 'Copy an idle session: the messages before a prompt, up to a reply, or all',
    body: z.strictObject({ messageId: schemas.id.optional(), key: requestKey }),
    status: 201,
    answer: schemas.session,
    async handle({ options: { runtime }, caller, session, body }) {
      const fork = async (id?: string): Promise<Session> => {
        if ((await session.status()).type !== 'idle') throw new BusyError(session.id)
        return session.fork({ id, messageId: body.messageId })
      }
      return detailOf(await createOnce(runtime, caller, { ...body, forkOf: session.id }, fork))
    },
  }),
]
