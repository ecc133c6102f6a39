import type { ModelRequest, Reply, ReplyOptions } from '../model/index.ts'
import { streamReply } from '../model/index.ts'
import type { Totals } from './delegation/totals.ts'
import type { RunTrace } from './events/tracer.ts'
import type { Limits } from './options.ts'

/** Streams one reply of the model into the message `messageId`, with retries. It never rejects. */
export type AskModel = (
  request: ModelRequest,
  into: Pick<ReplyOptions, 'messages' | 'messageId' | 'scope' | 'emit'>,
) => Promise<Reply>

/** Every request of a run goes through this, so that it is traced and its usage is counted. */
export function modelAsker(limits: Limits, totals: Totals, trace: RunTrace | undefined): AskModel {
  return (request, into) => {
    const { maxRetries, retryDelayMs, stallTimeoutMs } = limits
    const send = (): Promise<Reply> => streamReply(request, { ...into, maxRetries, retryDelayMs, stallTimeoutMs })
    return (trace?.modelCall(request, into.messages, send) ?? send()).then((reply) => {
      totals.addUsage(reply.usage)
      return reply
    })
  }
}
