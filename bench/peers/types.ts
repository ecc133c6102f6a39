// The contract between the harness and a runtime under test.

/** A tool in neutral form. Declare it to the runtime as taking an object with no required fields. */
export interface Tool {
  name: string
  /** `signal` must be the one the runtime gives its tools, never one the adapter makes up. */
  execute(args: Record<string, unknown>, signal: AbortSignal): Promise<string>
}

export interface StartOptions {
  /** Base URL of the mock, ending in `/v1`. Any model name and API key will do. */
  url: string
  /** The user message, to be sent verbatim. */
  prompt: string
  /** Related runs get the same array and `url`, so setup may be cached on its identity. */
  tools: readonly Tool[]
  /** What an earlier run's `history()` gave: continue that conversation. */
  history?: unknown
  /** Receives all streamed text, in order. Deltas may be merged. */
  onDelta(text: string): void
  /** Also offer the runtime's own shell tool. Only set if the adapter exports `shellTool`. */
  shell?: boolean
}

export interface Run {
  /** Settles when the runtime says the run is over. After `abort()` it may resolve or reject. */
  done: Promise<unknown>
  abort(): void
  /** The conversation in any form, or a promise of it. Called after `done` settles. */
  history(): unknown
}

/** How a model calls the runtime's own shell tool. */
export interface ShellTool {
  name: string
  args(command: string): Record<string, unknown>
}

/** The exports of an adapter module. */
export interface Adapter {
  /** Must allow at least 250 steps, and run one step's tool calls in parallel. */
  start(options: StartOptions): Run
  shellTool?: ShellTool
}
