export type { LanguageModel, ModelOptions } from '../model/index.ts'
export * from './agent.ts'
export * from './agent-tool.ts'
export * from './coordinate.ts'
export { epochOf } from './event-log.ts'
export { Feed } from './feed.ts'
export { guarded, warn } from './guarded.ts'
export { isLive } from './holder.ts'
export {
  type HistoryMessage,
  type Input,
  type InputPart,
  syntheticMessage,
  toPromptInput,
  userMessage,
} from './input.ts'
export * from './journal.ts'
export * from './lease.ts'
export * from './leased-store.ts'
export type { AgentOptions, RunOptions } from './options.ts'
export * from './ownership.ts'
export * from './ports.ts'
export { Recorder } from './recorder.ts'
export * from './records.ts'
export * from './recovery.ts'
export * from './run.ts'
export * from './snapshots.ts'
export * from './store.ts'
export * from './tracer.ts'
