export type {
  Change,
  EventPublisher,
  LoggedEvent,
  RevertRuntime,
  SessionQuery,
  SessionRecord,
  SessionRevertCapability,
  SessionStore,
  StatusTracker,
  SummaryService,
} from '../agent/index.ts'
export {
  BusyError,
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
export type {
  FollowedEvent,
  FollowOptions,
  HubEvent,
  NewSession,
  PromptOptions,
  RunnerObserver,
  Runtime,
  RuntimeOptions,
  Session,
  StopOptions,
  Subscription,
} from '../session/index.ts'
export {
  AbortRegistry,
  AbortRunnerObserver,
  createRuntime,
  EventHub,
  RevertConflictError,
  SessionRevertRuntime,
  SessionRevertService,
  SessionRunnerLifecycle,
  SessionRunnerManager,
  SessionStatusManager,
  SessionSummaryService,
  StatusRunnerObserver,
} from '../session/index.ts'
export { SessionSnapshotService } from '../snapshot/index.ts'
export { MemoryStore, SqliteStore, type SqliteStoreOptions } from '../store/index.ts'
