import {
  type Attributes,
  type Context,
  context,
  diag,
  INVALID_SPAN_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api'
import type { RunResult, RunTrace, TracedRun } from '../../agent/index.ts'
import { contentText, type EventOf, type Message, type RunEvent } from '../../messages/index.ts'
import { inWindow, type ModelRequest, type Reply } from '../../model/index.ts'
import { conventional, modelAttributes, requestAttributes, usageAttributes } from './attributes.ts'

/** The spans of one run: its own, and under it one for each model call and each tool call. */
export class RunSpans implements RunTrace {
  readonly #tracer: Tracer
  readonly #recordContent: boolean
  readonly #sessionId: string | undefined
  readonly #span: Span
  readonly #context: Context
  /** By part id, since providers repeat call ids. */
  readonly #calls = new Map<string, Span>()
  readonly #args = new Map<string, unknown>()
  #chat: Span | undefined

  constructor(tracer: Tracer, { runId, sessionId, name, model, parent }: TracedRun, recordContent: boolean) {
    this.#tracer = tracer
    this.#recordContent = recordContent
    this.#sessionId = sessionId
    let around = context.active()
    // Without a context manager nothing is ever active, and a sub-agent must still nest.
    if (!trace.getSpan(around) && parent?.trace instanceof RunSpans) around = parent.trace.#inside(parent.partId)
    const attributes = { ...modelAttributes(model), 'gen_ai.agent.name': name, 'belay.run.id': runId }
    this.#span = this.#start('invoke_agent', name, attributes, around)
    this.#context = trace.setSpan(around, this.#span)
  }

  async modelCall(request: ModelRequest, messages: readonly Message[], send: () => Promise<Reply>): Promise<Reply> {
    const { model, options, system } = request
    const span = this.#start('chat', model.modelId, { ...modelAttributes(model), ...requestAttributes(options) })
    this.#chat = span
    this.#content(span, () => ({
      'gen_ai.system_instructions': system && JSON.stringify([{ type: 'text', content: system }]),
      'gen_ai.input.messages': JSON.stringify(inWindow(messages).flatMap(conventional)),
    }))
    const reply = await context.with(trace.setSpan(this.#context, span), send)
    const reason = reply.reason.replace('-', '_')
    span.setAttributes({ ...usageAttributes(reply.usage), 'gen_ai.response.finish_reasons': [reason] })
    this.#content(span, () => {
      const output = messages.slice(-1).flatMap(conventional)
      return { 'gen_ai.output.messages': JSON.stringify(output.map((each) => ({ ...each, finish_reason: reason }))) }
    })
    if (reply.end === 'failed') this.#fail(span, reply.error.code, reply.error.message)
    this.#end(span)
    this.#chat = undefined
    return reply
  }

  toolCall<T>(call: { partId: string; callId: string; name: string }, execute: () => T): T {
    this.#calls.set(call.partId, this.#startCall(call))
    return context.with(this.#inside(call.partId), execute)
  }

  event(event: RunEvent): void {
    if (event.type === 'tool-call' && this.#recordContent) this.#args.set(event.partId, event.args)
    if (event.type === 'tool-end') this.#endCall(event)
    if (event.type === 'stopping') this.#span.addEvent('belay.stopping', { 'belay.stop.mode': event.mode })
    if (event.type === 'retry') {
      this.#chat?.addEvent('belay.retry', {
        'belay.retry.attempt': event.attempt,
        'belay.retry.delay_ms': event.delayMs,
      })
    }
  }

  end({ status, cause, error, usage }: RunResult): void {
    const span = this.#span
    span.setAttributes({ ...usageAttributes(usage), 'belay.run.status': status, 'belay.stop.source': cause?.source })
    // The reason of an abort is the caller's own text.
    this.#content(span, () => ({ 'belay.stop.reason': cause?.reason }))
    if (error) this.#fail(span, error.code, error.message)
    this.#end(span)
  }

  #startCall({ callId, name }: { callId: string; name: string }): Span {
    const attributes = { 'gen_ai.tool.name': name, 'gen_ai.tool.call.id': callId, 'gen_ai.tool.type': 'function' }
    return this.#start('execute_tool', name, attributes)
  }

  #endCall(event: EventOf<'tool-end'>): void {
    const { partId, status } = event
    // A call that was denied or skipped has no span yet.
    const span = this.#calls.get(partId) ?? this.#startCall(event)
    span.setAttribute('belay.tool.status', status)
    this.#content(span, () => ({
      'gen_ai.tool.call.arguments': JSON.stringify(this.#args.get(partId)),
      'gen_ai.tool.call.result': contentText(event.content),
    }))
    if (status === 'failed' || status === 'abandoned') this.#fail(span, `tool-${status}`, contentText(event.content))
    this.#end(span)
    this.#calls.delete(partId)
    this.#args.delete(partId)
  }

  #inside(partId = ''): Context {
    return trace.setSpan(this.#context, this.#calls.get(partId) ?? this.#span)
  }

  #start(operation: string, subject: string | undefined, own: Attributes, parent: Context = this.#context): Span {
    const attributes = { 'gen_ai.operation.name': operation, 'gen_ai.conversation.id': this.#sessionId, ...own }
    const kind = operation === 'chat' ? SpanKind.CLIENT : SpanKind.INTERNAL
    const name = subject ? `${operation} ${subject}` : operation
    const span = reported(() => this.#tracer.startSpan(name, { kind, attributes }, parent))
    return span ?? trace.wrapSpanContext(INVALID_SPAN_CONTEXT)
  }

  #end(span: Span): void {
    reported(() => span.end())
  }

  #content(span: Span, attributes: () => Attributes): void {
    if (this.#recordContent && span.isRecording()) span.setAttributes(attributes())
  }

  #fail(span: Span, code: string, message: string): void {
    span.setAttribute('error.type', code)
    span.setStatus({ code: SpanStatusCode.ERROR, message: this.#recordContent ? message : code })
  }
}

/** The SDK lets a sampler's or a processor's exception through, which must not break the run. */
function reported<T>(work: () => T): T | undefined {
  try {
    return work()
  } catch (error) {
    diag.error('belay-agent could not record a span', error)
    return undefined
  }
}
