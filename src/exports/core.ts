export type {
  AgentOptions,
  EventPublisher,
  HistoryMessage,
  Input,
  InputPart,
  LanguageModel,
  ModelOptions,
  Ports,
  Run,
  RunOptions,
  RunResult,
  StatusTracker,
} from '../agent/index.ts'
export { Agent } from '../agent/index.ts'
export type {
  AfterToolCall,
  BeforeToolCall,
  Schema,
  Tool,
  ToolCall,
  ToolContext,
  ToolResult,
} from '../executor/index.ts'
export { defineTool } from '../executor/index.ts'
export type {
  AgentEvent,
  CallStatus,
  CallSummary,
  Cause,
  Content,
  EventOf,
  FilePart,
  Message,
  Part,
  ReasoningPart,
  RunEvent,
  RunStatus,
  SessionStatus,
  StopMode,
  TextPart,
  ToolPart,
  Usage,
} from '../messages/index.ts'
export { applyEvent, BelayError } from '../messages/index.ts'
export { currentSignal, detached } from '../scope/index.ts'
