import { addUsage, NO_USAGE, toBelayError } from '../messages/index.ts'
import { markingClientCalls } from './client-calls.ts'
import { inForm } from './refusals/form.ts'
import { rememberedForm } from './refusals/memory.ts'
import { recover } from './refusals/recover.ts'
import { callOptions, type ModelRequest } from './request.ts'
import { type Reply, type ReplyOptions, sendWithRetries } from './retries.ts'

/** Streams one reply of the model as events, and tries again where that can help. Never rejects. */
export async function streamReply(request: ModelRequest, given: ReplyOptions): Promise<Reply> {
  const options = markingClientCalls(request.tools, given)
  try {
    const call = callOptions(request, options.messages)
    const form = rememberedForm(request.model, options.messages)
    const reply = await sendWithRetries(request.model, inForm(call, form), options)
    if (!reply.refusal) return reply
    const recovered = await recover(request, { call, form, refusal: reply.refusal }, options)
    return { ...recovered, usage: addUsage(reply.usage, recovered.usage) }
  } catch (error) {
    return { end: 'failed', error: toBelayError(error, 'model-error'), reason: 'interrupted', usage: NO_USAGE }
  }
}
