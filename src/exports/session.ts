export type { EventPublisher, StatusTracker } from '../agent/index.ts'
export type { RunnerObserver } from '../blocks/index.ts'
export {
  AbortRegistry,
  AbortRunnerObserver,
  SessionRevertRuntime,
  SessionRevertService,
  SessionRunnerLifecycle,
  SessionRunnerManager,
  SessionSnapshotService,
  SessionStatusManager,
  SessionSummaryService,
  StatusRunnerObserver,
} from '../blocks/index.ts'
export type {
  AbandonReport,
  CommandEnding,
  CommandInfo,
  CommandOutputOptions,
  Conflict,
  ConflictHunk,
  Effect,
  GitItem,
  InterruptedUndo,
  LoggedFile,
  LoggedTurn,
  RestoreItem,
  RestoreResult,
  RevertOptions,
  RevertResult,
  Stay,
  TrashItem,
  UnrevertOptions,
} from '../messages/index.ts'
export {
  BusyError,
  type DiffOptions,
  type FileDiff,
  type OnConflict,
  type PromptInput,
  type RevertMark,
  type RevertPreview,
  type SessionInfo,
  type SessionState,
  type SessionStatus,
  type WaitingPrompt,
} from '../messages/index.ts'
export type { Change, LoggedEvent, MessageRange, SessionQuery, SessionRecord, SessionStore } from '../record/index.ts'
export type {
  FollowedEvent,
  FollowOptions,
  ForkOptions,
  HubEvent,
  MessagePage,
  NewSession,
  PromptOptions,
  Runtime,
  RuntimeOptions,
  Session,
  SessionUpdate,
  StartCommandOptions,
  StopOptions,
  Subscription,
} from '../session/index.ts'
export { createRuntime, EventHub } from '../session/index.ts'
export { MemoryStore, SqliteStore, type SqliteStoreOptions } from '../store/index.ts'
export type { RevertRuntime, SessionRevertCapability, SummaryService } from '../undo/index.ts'
export { RevertConflictError } from '../undo/index.ts'
