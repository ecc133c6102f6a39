import { z } from '@hono/zod-openapi'
import type { Context } from 'hono'
import type { Run } from '../../agent/index.ts'
import {
  agUiEvents,
  agUiInput,
  promptOfAgUiMessage,
  promptOfUIMessage,
  UI_STREAM_HEADERS,
  uiChunks,
} from '../../integrations/index.ts'
import { BelayError, type PromptInput } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { eventStream, SSE_HEADERS } from '../sse.ts'
import { type Route, route, type Shared } from './route.ts'

/** For front ends that post a conversation and read the reply. The session has the history, so only the end is read. */
export const chatRoutes: Route[] = [
  route({
    method: 'post',
    path: '/sessions/{sessionId}/chat',
    name: 'chat',
    summary: 'Start a turn from the last message, and stream it as an AI SDK UI message, for useChat',
    body: z.object({ messages: z.array(z.unknown()).min(1) }),
    status: 200,
    async handle(given) {
      const { messages } = given.body
      const prompt = promptOfUIMessage(messages.at(-1), `body.messages.${messages.length - 1}`)
      return streamTurn(given, prompt, uiChunks, UI_STREAM_HEADERS)
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/ag-ui',
    name: 'agUi',
    summary: 'Start a turn from the last message, and stream it as AG-UI events',
    body: agUiInput,
    status: 200,
    handle: async (given) => streamTurn(given, promptOfAgUiMessage(given.body), (run) => agUiEvents(run, given.body)),
  }),
]

async function streamTurn(
  { c, session, runs, streams, limits: { stallMs } }: Shared & { c: Context; session: Session },
  { id, input }: { id?: string; input: PromptInput },
  encode: (run: Run) => AsyncIterableIterator<object>,
  headers: Record<string, string> = {},
): Promise<Response> {
  const [status, isStored] = await Promise.all([session.status(), id !== undefined && session.hasMessage(id)])
  if (isStored) {
    const advice = 'To redo or change its turn, revert to it and send a new message.'
    throw new BelayError('invalid-input', `The session already has the message ${id}. ${advice}`)
  }
  const onEnd = streams.take()
  try {
    // These front ends let the user send as soon as Stop is pressed, when the last turn may still be ending.
    const whenBusy = status.type === 'stopping' ? 'queue' : 'reject'
    const run = await runs.during(session.id, () => session.prompt(input, { id, whenBusy, messages: 'turn' }))
    return c.body(eventStream(encode(run), { stallMs, onEnd }), 200, { ...SSE_HEADERS, ...headers })
  } catch (error) {
    onEnd()
    throw error
  }
}
