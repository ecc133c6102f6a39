import { z } from '@hono/zod-openapi'
import type { Context } from 'hono'
import { BelayError, type CommandInfo, MAX_COMMAND_LENGTH } from '../../messages/index.ts'
import type { Session, StartCommandOptions } from '../../session/index.ts'
import type { AppOptions } from '../options.ts'
import { eventStream, SSE_HEADERS } from '../sse.ts'
import { type Route, route, type Shared } from './route.ts'

const command: z.ZodType<CommandInfo> = z
  .object({
    id: z.string(),
    command: z.string(),
    startedBy: z.enum(['agent', 'app']),
    startedAt: z.number(),
    running: z.boolean(),
    end: z
      .object({
        reason: z.enum(['exited', 'stopped', 'lost']).describe('lost: the process that held it died'),
        at: z.number(),
        exitCode: z.int().nullable(),
        signal: z.string().nullable(),
        survivors: z.array(z.string()).optional(),
      })
      .optional(),
  })
  .openapi('Command')

export const commandRoutes: Route[] = [
  route({
    method: 'get',
    path: '/sessions/{sessionId}/commands',
    name: 'commands',
    summary: 'The background commands of the agent and of the app, the oldest first',
    status: 200,
    answer: z.object({ commands: z.array(command) }),
    handle: async ({ session }) => ({ commands: await session.commands() }),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/commands',
    name: 'startCommand',
    summary: 'Start a command that outlives stops and undos, if the server allows it',
    body: z.strictObject({ command: z.string().min(1).max(MAX_COMMAND_LENGTH) }),
    status: 201,
    answer: command,
    handle: async ({ session, options, body }) =>
      session.startCommand(body.command, await allowed(options, session, body.command)),
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}/commands/events',
    name: 'watchCommands',
    summary: 'Server-sent events: { commands } now, and whenever one starts or ends',
    status: 200,
    handle: ({ c, session, ...shared }) =>
      streamOf(c, shared, async function* (signal) {
        for await (const commands of session.watchCommands({ signal })) yield { commands }
      }),
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}/commands/{commandId}/output',
    name: 'commandOutput',
    summary: "Server-sent events: a command's output so far, then live until it ends. Honours Last-Event-ID",
    query: z.object({
      from: z.coerce.number().int().min(0).optional().describe('How many characters to skip'),
      follow: z.enum(['true', 'false']).optional().describe('With false, it ends after the output so far'),
    }),
    status: 200,
    handle({ c, session, query, ...shared }) {
      const from = Number(c.req.header('last-event-id') || (query.from ?? 0))
      if (!(from >= 0)) throw new BelayError('invalid-input', 'Last-Event-ID must be an id that this stream has sent.')
      const id = c.req.param('commandId') ?? ''
      return streamOf(c, shared, (signal) => outputEvents(session, id, from, query.follow !== 'false', signal))
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/commands/{commandId}/stop',
    name: 'stopCommand',
    summary: 'End a command. Answers once its processes are gone',
    status: 200,
    answer: command,
    handle: ({ c, session }) => session.stopCommand(c.req.param('commandId') ?? ''),
  }),
]

async function allowed({ allowCommands }: AppOptions, session: Session, text: string): Promise<StartCommandOptions> {
  const verdict =
    typeof allowCommands === 'function'
      ? await allowCommands(text, await session.info())
      : allowCommands === true || (Array.isArray(allowCommands) && allowCommands.includes(text))
  if (verdict === true) return {}
  if (verdict && typeof verdict === 'object') return verdict
  const what = allowCommands ? 'this command' : 'commands'
  throw new BelayError('forbidden-command', `This server does not start ${what}. See allowCommands of createApp.`)
}

/** Each `id` is the position after its event. `end` tells the end of the output from a connection that broke. */
async function* outputEvents(
  session: Session,
  commandId: string,
  from: number,
  follow: boolean,
  signal: AbortSignal,
): AsyncGenerator<object, void> {
  // A command that has printed nothing yet must not hold back the response.
  await session.commandOutput(commandId, { from: -1, follow: false, signal }).next()
  yield { type: 'start' }
  let [id, dropped] = [from, 0]
  const onDropped = (characters: number): void => {
    dropped += characters
  }
  for await (const text of session.commandOutput(commandId, { from, follow, signal, onDropped })) {
    id += dropped + text.length
    yield { type: 'output', id, text, ...(dropped > 0 && { dropped }) }
    dropped = 0
  }
  if (signal.aborted) return
  const info = (await session.commands()).find(({ id }) => id === commandId)
  yield { type: 'end', command: info }
}

/** The first event is read before the response begins, so that a refusal gets its status. */
async function streamOf(
  c: Context,
  { streams, limits: { stallMs } }: Pick<Shared, 'streams' | 'limits'>,
  open: (signal: AbortSignal) => AsyncGenerator<object, void>,
): Promise<Response> {
  // Nobody would read or cancel the body.
  if (c.req.method === 'HEAD') return c.body(null, 200, SSE_HEADERS)
  const onEnd = streams.take()
  const leaving = new AbortController()
  const events = open(leaving.signal)
  const leave = (): Promise<IteratorResult<object, void>> => {
    leaving.abort()
    return events.return()
  }
  c.req.raw.signal.addEventListener('abort', () => leaving.abort())
  let first: IteratorResult<object, void> | undefined = await events.next().catch((error: unknown) => {
    onEnd()
    throw error
  })
  const all: AsyncIterableIterator<object> = {
    [Symbol.asyncIterator]: () => all,
    async next() {
      const next = first ?? (await events.next())
      first = undefined
      return next
    },
    return: leave,
  }
  return c.body(eventStream(all, { stallMs, onEnd }), 200, SSE_HEADERS)
}
