import { z } from '@hono/zod-openapi'
import type { Run } from '../../agent/index.ts'
import { type AgentEvent, BelayError, type PromptInput, STOP_MODES } from '../../messages/index.ts'
import { eventStream, SSE_HEADERS } from '../sse.ts'
import { type Route, route } from './route.ts'
import * as schemas from './schemas.ts'

export const turnRoutes: Route[] = [
  route({
    method: 'post',
    path: '/sessions/{sessionId}/prompt',
    name: 'prompt',
    summary: 'Start a turn. Answers once the prompt is stored',
    body: z
      .strictObject({
        text: z.string().optional(),
        parts: schemas.promptParts.optional(),
        whenBusy: z.enum(['reject', 'queue', 'steer']).optional(),
        id: schemas.id.optional().describe('The id of its message. Repeating one starts nothing'),
        key: schemas.id
          .optional()
          .describe('Repeating one starts nothing, even if the prompt has since become unsent or been removed'),
      })
      .refine(({ text, parts }) => (text === undefined) !== (parts === undefined), 'Give either text or parts'),
    status: 202,
    answer: z.object({ runId: schemas.id, messageId: schemas.id }),
    async handle({ session, runs, prompts, body: { text, parts = [], key, ...options } }) {
      // The request's signal is left out on purpose: only a stop ends a run.
      const start = (): Promise<Run> => session.prompt(text ?? parts, { ...options, messages: 'turn' })
      const accept = async (): Promise<{ runId: string; messageId: string }> => {
        const { id: runId, messageId } = await runs.during(session.id, start)
        return { runId, messageId }
      }
      const answer = await (key === undefined ? accept() : prompts.once(`${session.id} ${key}`, accept))
      if (answer !== 'withdrawn') return answer
      throw new BelayError('prompt-withdrawn', 'A stop withdrew this prompt before it arrived. Send it with a new key.')
    },
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/stop',
    name: 'stop',
    summary: 'Stop the running turn, if any, and take back the prompts that waited. Answers at once',
    body: z.strictObject({
      mode: z.enum(STOP_MODES).optional(),
      keepUnsent: z
        .boolean()
        .optional()
        .describe('Leaves the prompts in the session, as unsent, until they are removed'),
      escalate: z.boolean().optional().describe('With false, a second auto does not force, so it is safe to repeat'),
      id: schemas.id.optional().describe('Repeating one stops nothing, not even a later turn, and returns no prompts'),
      withdraw: z
        .array(schemas.id)
        .max(100)
        .optional()
        .describe('The keys of prompts that may still be on their way. One that arrives after this stop is refused'),
    }),
    status: 202,
    answer: z.object({ unsent: z.array(schemas.promptInput) }),
    async handle({ session, prompts, stops, body: { mode, id, withdraw = [], ...options } }) {
      for (const key of withdraw) void prompts.once(`${session.id} ${key}`, async () => 'withdrawn')
      // Prompts can be large, so they are not kept for a repeat.
      let answer: { unsent: PromptInput[] } = { unsent: [] }
      const stop = async (): Promise<void> => {
        answer = await session.stop(mode, { ...options, wait: false })
      }
      await (id === undefined ? stop() : stops.once(`${session.id} ${id}`, stop))
      return answer
    },
  }),
  route({
    method: 'delete',
    path: '/sessions/{sessionId}/waiting/{promptId}',
    name: 'removeWaiting',
    summary: 'Remove a prompt that is queued or unsent',
    status: 200,
    answer: z.object({ removed: z.boolean().describe('False if its turn has begun, or it is gone') }),
    handle: ({ c, session }) => session.removeWaiting(c.req.param('promptId') ?? ''),
  }),
  route({
    method: 'post',
    path: '/sessions/{sessionId}/compact',
    name: 'compact',
    summary: 'Summarise the conversation for the model. Answers when that has ended',
    body: z.strictObject({}),
    status: 200,
    answer: z.object({ status: z.string(), usage: schemas.usage }),
    async handle({ session, runs }) {
      const release = runs.take(session.id)
      const { status, usage } = await session.compact({ messages: 'turn' }).finally(release)
      return { status, usage }
    },
  }),
  route({
    method: 'get',
    path: '/sessions/{sessionId}/events',
    name: 'events',
    summary: 'Server-sent events: catches up, then follows. Honours Last-Event-ID',
    query: z.object({
      after: z.string().optional().describe('The last id seen, where no header can be set'),
      tail: z.coerce
        .number()
        .int()
        .min(0)
        .max(1_000)
        .optional()
        .describe('Keeps session.messages to the turns that hold this many of the latest messages'),
    }),
    status: 200,
    async handle({ c, session, streams, limits: { stallMs }, query }) {
      // Nobody would read or cancel the body.
      if (c.req.method === 'HEAD') return c.body(null, 200, SSE_HEADERS)
      const after = c.req.header('last-event-id') || query.after || undefined
      const onEnd = streams.take()
      try {
        const events = session.events({ after, tail: query.tail, signal: c.req.raw.signal })
        return c.body(eventStream(events, { stallMs, onEnd, mayWait: isMoreText }), 200, SSE_HEADERS)
      } catch (error) {
        onEnd()
        throw error
      }
    },
  }),
]

function isMoreText(event: AgentEvent): boolean {
  return 'offset' in event ? event.offset > 0 : event.type === 'tool-update'
}
