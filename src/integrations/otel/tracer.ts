import { type TracerProvider, trace } from '@opentelemetry/api'
import type { Tracer } from '../../agent/index.ts'
import { RunSpans } from './spans.ts'

export interface OtelOptions {
  /** The globally registered one by default. */
  tracerProvider?: TracerProvider
  /** Also record prompts, replies, tool arguments and results, and error messages, which may quote them. */
  recordContent?: boolean
}

/**
 * Traces runs, model calls and tool calls by OpenTelemetry's GenAI conventions. Sub-agents are traced too.
 *
 * @example
 * const agent = new Agent({ model, tools, tracer: otelTracer() })
 */
export function otelTracer({ tracerProvider = trace, recordContent = false }: OtelOptions = {}): Tracer {
  return { startRun: (run) => new RunSpans(tracerProvider.getTracer('belay-agent'), run, recordContent) }
}
