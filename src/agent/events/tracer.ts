import type { Message, RunEvent } from '../../messages/index.ts'
import type { LanguageModel, ModelRequest, Reply } from '../../model/index.ts'
import type { RunResult } from '../run.ts'

/** Made by `otelTracer()`. Unlike a publisher it surrounds the work, so that spans made inside can nest. */
export interface Tracer {
  /** Called in the async context of whoever starts the run. */
  startRun(run: TracedRun): RunTrace
}

export interface TracedRun {
  runId: string
  sessionId: string | undefined
  name: string | undefined
  model: LanguageModel
  /** For a sub-agent: its parent's trace, and the call that started it. */
  parent?: { trace: RunTrace | undefined; partId: string | undefined }
}

export interface RunTrace {
  /** `messages` end in the one that the reply fills. */
  modelCall(request: ModelRequest, messages: readonly Message[], send: () => Promise<Reply>): Promise<Reply>
  toolCall<T>(call: { partId: string; callId: string; name: string }, execute: () => T): T
  event(event: RunEvent): void
  end(result: RunResult): void
}
