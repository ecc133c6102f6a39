export type {
  Change,
  EventPublisher,
  LoggedEvent,
  SessionQuery,
  SessionRecord,
  SessionStore,
  StatusTracker,
} from '../agent/index.ts'
export {
  BusyError,
  type PromptInput,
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
  SessionRunnerLifecycle,
  SessionRunnerManager,
  SessionStatusManager,
  StatusRunnerObserver,
} from '../session/index.ts'
export { MemoryStore, SqliteStore, type SqliteStoreOptions } from '../store/index.ts'
