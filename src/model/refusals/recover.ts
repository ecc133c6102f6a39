import type { LanguageModelV3CallOptions } from '@ai-sdk/provider'
import { addUsage, type BelayError, type Emit, type Message, NO_USAGE, type PlainerForm } from '../../messages/index.ts'
import { Scope } from '../../scope/index.ts'
import type { LanguageModel } from '../model.ts'
import { type ModelRequest, prefixOf } from '../request.ts'
import { type Reply, type ReplyOptions, type Sent, sendWithRetries, toError } from '../retries.ts'
import { inForm } from './form.ts'
import { nameOfModel } from './memory.ts'
import { type Refusal, saysTheSame } from './refusal.ts'
import type { Case } from './remedies.ts'
import { search } from './search.ts'
import { noticeOf } from './wording.ts'

/** Sends a refused request in plainer forms until one is accepted, and records that form in the step. */
export async function recover(
  request: ModelRequest,
  { call, form, refusal }: Pick<Case, 'call' | 'form' | 'refusal'>,
  options: ReplyOptions,
): Promise<Reply> {
  const { model } = request
  const { messages, scope } = options
  const accepted = wasAccepted(request, messages) ? call.prompt.findLastIndex(({ role }) => role === 'assistant') : 0
  const trials = search({ call, form, refusal, accepted: Math.max(accepted, 0), changed: false })
  let usage = NO_USAGE
  let latest = refusal

  for (let next = trials.next(); !next.done; ) {
    const { changes, probe } = next.value
    const plainer = inForm(call, new Set([...form, ...changes]))
    const record = (): void => {
      if (changes.length === 0) return
      remember({ model: nameOfModel(model), changes, notice: noticeOf(model, refusal, call, changes) }, options)
    }
    const sent = await (probe ? sendProbe(model, plainer, options) : sendAndRecord(model, plainer, options, record))
    usage = addUsage(usage, sent.usage)
    if (!sent.refusal && (!probe || sent.end === 'failed')) return { ...sent, usage }
    if (scope.stopped) return { end: 'stopped', reason: 'interrupted', usage }
    if (sent.refusal) latest = sent.refusal
    next = trials.next(sent.refusal)
  }
  return { end: 'failed', error: giveUp(model, refusal, latest), reason: 'interrupted', usage }
}

/** Whether the last reply in the conversation answered this model, system prompt and tools. */
function wasAccepted(request: ModelRequest, messages: readonly Message[]): boolean {
  const last = messages.findLast(
    ({ role, parts }) => role === 'assistant' && parts.some(({ type }) => type === 'text' || type === 'tool'),
  )
  const start = last?.parts[0]
  return start?.type === 'step-start' && start.prefix === prefixOf(request, messages)
}

/** Finds out whether a request is accepted, and hangs up at the first word of the reply, which nobody sees. */
async function sendProbe(model: LanguageModel, call: LanguageModelV3CallOptions, options: ReplyOptions): Promise<Sent> {
  const scope = new Scope({ parent: options.scope })
  scope.onStop(({ cause }) => scope.stop('force', cause))
  const emit: Emit = (event) =>
    event.type === 'retry' ? options.emit(event) : scope.stop('force', { source: 'parent' })
  const sent = await sendWithRetries(model, call, { ...options, messages: [], scope, emit })
  await scope.close()
  return sent
}

/** Calls `record` before the reply's first event, so that a stop or a crash in mid-reply loses nothing. */
async function sendAndRecord(
  model: LanguageModel,
  call: LanguageModelV3CallOptions,
  options: ReplyOptions,
  record: () => void,
): Promise<Sent> {
  let recorded = false
  const emit: Emit = (event) => {
    if (!recorded && event.type !== 'retry') {
      recorded = true
      record()
    }
    options.emit(event)
  }
  const sent = await sendWithRetries(model, call, { ...options, emit })
  if (!recorded && sent.end === 'finished') record()
  return sent
}

function remember(plainer: PlainerForm, { messages, messageId, emit }: ReplyOptions): void {
  const start = messages.at(-1)?.parts[0]
  if (start?.type === 'step-start') emit({ type: 'part', messageId, part: { ...start, plainer } })
  emit({ type: 'notice', code: 'request-simplified', message: plainer.notice })
}

/** The first refusal is the one that describes the user's request. A later one may name a second fault behind it. */
function giveUp(model: LanguageModel, first: Refusal, latest: Refusal): BelayError {
  // Compaction is the remedy for a request that is still too large.
  if (latest.tooLarge) return toError(model, latest.failure)
  const more = saysTheSame(first, latest) ? '' : `; in a plainer form, ${latest.failure.detail}`
  return toError(model, { ...first.failure, detail: first.failure.detail + more })
}
