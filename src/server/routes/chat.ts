import { z } from '@hono/zod-openapi'
import type { Context } from 'hono'
import type { Run } from '../../agent/index.ts'
import {
  agUiEvents,
  agUiInput,
  answersOfAgUi,
  continuationOf,
  promptOfAgUiMessage,
  promptOfUIMessage,
  UI_STREAM_HEADERS,
  uiChunks,
} from '../../integrations/index.ts'
import { BelayError, type PromptInput } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { continueTurn, lastTurn } from '../continue-turn.ts'
import { eventStream, SSE_HEADERS } from '../sse.ts'
import { type Route, route, type Shared } from './route.ts'

/** For front ends that post a conversation and read the reply. The session has the history, so only the end is read. */
export const chatRoutes: Route[] = [
  route({
    method: 'post',
    path: '/sessions/{sessionId}/chat',
    name: 'chat',
    summary:
      'Start a turn from the last message, or answer its calls, and stream it as an AI SDK UI message, for useChat',
    body: z.object({ messages: z.array(z.unknown()).min(1) }),
    query: z.object({
      toolOutput: z
        .enum(['content', 'details'])
        .optional()
        .describe("What a tool part's output is. The content by default"),
    }),
    status: 200,
    handle: (given) =>
      stream(given, UI_STREAM_HEADERS, async () => {
        const { session, runs, body, query } = given
        const [last, where] = [body.messages.at(-1), `body.messages.${body.messages.length - 1}`]
        if (Object(last).role !== 'assistant')
          return uiChunks(await startTurn(given, promptOfUIMessage(last, where)), query)
        const turn = await lastTurn(session)
        const { missed, earlier, answers } = continuationOf(last, turn, where)
        const reply = await continueTurn({ session, runs, turn, answers, missed })
        return uiChunks(reply, { ...query, earlier, answers, isOver: turn[0]?.outcome !== undefined })
      }),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/ag-ui',
    name: 'agUi',
    summary: 'Start a turn from the last message, or resume one, and stream it as AG-UI events',
    body: agUiInput,
    status: 200,
    handle: (given) =>
      stream(given, {}, async () => {
        const { session, runs, body } = given
        const turn = body.resume?.length ? await lastTurn(session) : []
        const answers = answersOfAgUi(body, turn)
        // After a stop, a client must still name its interrupts when it sends the next message.
        const isNew = Object.keys(answers).length === 0 && (turn.length === 0 || body.messages.at(-1)?.role === 'user')
        const reply = isNew
          ? startTurn(given, promptOfAgUiMessage(body))
          : continueTurn({ session, runs, turn, answers })
        return agUiEvents(await reply, body)
      }),
  }),
]

type Given = Shared & { c: Context; session: Session }

async function startTurn({ session, runs }: Given, { id, input }: { id?: string; input: PromptInput }): Promise<Run> {
  const [status, isStored] = await Promise.all([session.status(), id !== undefined && session.hasMessage(id)])
  if (isStored) {
    const advice = 'To redo or change its turn, revert to it and send a new message.'
    throw new BelayError('invalid-input', `The session already has the message ${id}. ${advice}`)
  }
  // These front ends let the user send as soon as Stop is pressed, when the last turn may still be ending.
  const whenBusy = status.type === 'stopping' ? 'queue' : 'reject'
  return runs.during(session.id, () => session.prompt(input, { id, whenBusy, messages: 'turn' }))
}

/** Takes the stream's slot first, so that no turn starts for a reader who is then turned away. */
async function stream(
  { c, streams, limits: { stallMs } }: Given,
  headers: Record<string, string>,
  start: () => Promise<AsyncIterableIterator<object>>,
): Promise<Response> {
  const onEnd = streams.take()
  try {
    return c.body(eventStream(await start(), { stallMs, onEnd }), 200, { ...SSE_HEADERS, ...headers })
  } catch (error) {
    onEnd()
    throw error
  }
}
