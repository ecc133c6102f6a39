export type {
  EventPublisher,
  RevertRuntime,
  SessionRevertCapability,
  StatusTracker,
  SummaryService,
} from '../agent/index.ts'
export { SessionSnapshotService } from '../blocks/index.ts'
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
export type { Change, LoggedEvent, SessionQuery, SessionRecord, SessionStore } from '../record/index.ts'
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
export { MemoryStore, SqliteStore, type SqliteStoreOptions } from '../store/index.ts'
