import type { RouteConfig, z } from '@hono/zod-openapi'
import type { Context } from 'hono'
import { sessionNotFound } from '../../record/index.ts'
import type { Session } from '../../session/index.ts'
import type { Caller } from '../caller.ts'
import type { AppOptions, Limits } from '../options.ts'
import type { SeenRequests } from '../seen-requests.ts'
import type { Slots } from '../slots.ts'
import { checked, readJson } from './input.ts'
import * as schemas from './schemas.ts'

/** What the routes of one app share. */
export interface Shared {
  options: AppOptions
  limits: Limits
  runs: Slots
  streams: Slots
  prompts: SeenRequests<{ runId: string; messageId: string } | 'withdrawn'>
  stops: SeenRequests<void>
}

type HandlerInput<Path, Body, Query> = Shared & {
  c: Context
  caller: Caller
  body: Body
  query: Query
  session: Path extends `/sessions/{sessionId}${string}` ? Session : undefined
}

interface Definition<Path extends string, Body, Query, Answer> {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete'
  /** Under `/api`. With `{sessionId}`, the handler is reached only by those who may see that session. */
  path: Path
  /** Its `operationId`. */
  name: string
  summary: string
  body?: z.ZodType<Body>
  query?: z.ZodObject & z.ZodType<Query>
  status: 200 | 201 | 202 | 204
  /** Without one, a 200 is an event stream. */
  answer?: z.ZodType<Answer>
  handle(given: HandlerInput<Path, Body, Query>): Promise<NoInfer<Answer> | Response>
}

export interface Route {
  spec: RouteConfig
  respond(c: Context, caller: Caller, shared: Shared): Promise<Response>
}

/** One definition gives the checks on a request, the types in its handler, and its part of the OpenAPI document. */
export function route<Path extends string, Body = undefined, Query = undefined, Answer = void>(
  definition: Definition<Path, Body, Query, Answer>,
): Route {
  const { status, handle } = definition
  return {
    spec: specOf(definition),
    async respond(c, caller, shared) {
      const id = c.req.param('sessionId')
      const session = id === undefined ? undefined : await openFor(caller, id, shared)
      const query = definition.query && checked(definition.query, c.req.query(), 'query')
      const body = definition.body && checked(definition.body, await readJson(c.req, shared.limits.bodyBytes), 'body')
      const answer = await handle({ ...shared, c, caller, body, query, session } as HandlerInput<Path, Body, Query>)
      if (answer instanceof Response) return answer
      return status === 204 ? c.body(null, status) : c.json(answer as object, status)
    },
  }
}

/** Another user's session gives the same error as one that does not exist. */
async function openFor(caller: Caller, id: string, { options }: Shared): Promise<Session> {
  const session = await options.runtime.openSession(id)
  if (caller.sees(await session.info())) return session
  throw sessionNotFound(id)
}

function specOf(definition: Omit<Definition<string, unknown, unknown, unknown>, 'handle'>): RouteConfig {
  const { method, path, name, summary, body, query, status, answer } = definition
  const stream = status === 200 ? { 'text/event-stream': { schema: { type: 'string' as const } } } : undefined
  return {
    method,
    path: `/api${path}`,
    operationId: name,
    summary,
    parameters: [...path.matchAll(/\{(\w+)\}/g)].map(([, name = '']) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    request: {
      query,
      body: body && { required: !body.safeParse({}).success, content: { 'application/json': { schema: body } } },
    },
    responses: {
      [status]: { description: 'Done', content: answer ? { 'application/json': { schema: answer } } : stream },
      default: { description: 'Refused', content: { 'application/problem+json': { schema: schemas.problem } } },
    },
  }
}
