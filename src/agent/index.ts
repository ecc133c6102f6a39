export type { LanguageModel, ModelOptions } from '../model/index.ts'
export * from './agent.ts'
export * from './agent-tool.ts'
export * from './coordinate.ts'
export { Feed } from './feed.ts'
export {
  type HistoryMessage,
  type Input,
  type InputPart,
  syntheticMessage,
  toPromptInput,
  userMessage,
} from './input.ts'
export * from './journal.ts'
export type { AgentOptions, RunOptions } from './options.ts'
export * from './ports.ts'
export { Recorder } from './recorder.ts'
export * from './recovery.ts'
export * from './run.ts'
export * from './tracer.ts'
