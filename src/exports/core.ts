export type {
  AgentOptions,
  AgentToolOptions,
  CoordinateOptions,
  Coordination,
  EventPublisher,
  HistoryMessage,
  Input,
  InputPart,
  LanguageModel,
  ModelOptions,
  Phase,
  PhaseResult,
  Ports,
  Run,
  RunOptions,
  RunResult,
  StatusTracker,
  Tracer,
} from '../agent/index.ts'
export { Agent, agentTool, coordinate } from '../agent/index.ts'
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
  CompactionPart,
  Content,
  EventOf,
  FilePart,
  Message,
  Part,
  PatchPart,
  PendingPermission,
  PermissionMode,
  PermissionReply,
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
export type { PermissionRequest, PermissionRule, Permissions } from '../permissions/index.ts'
export { currentSignal, detached } from '../scope/index.ts'
