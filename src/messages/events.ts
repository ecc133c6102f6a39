import type { FileDiff, Uncovered } from './changes/patch.ts'
import type { Content, ProviderMetadata } from './content.ts'
import type { FileView, Message, Part, StepFinishPart, StepStartPart } from './message.ts'
import type {
  CallStatus,
  PermissionAnswer,
  PermissionMode,
  PermissionReply,
  SessionStatus,
  StopMode,
  TurnOutcome,
} from './outcome.ts'
import type { PendingPermission, WaitingCall } from './questions.ts'
import type { ChangeSummary, SessionState } from './session.ts'
import type { Usage } from './usage.ts'

interface AtPart {
  messageId: string
  partId: string
}

interface AtCall extends AtPart {
  callId: string
  name: string
}

export interface CallSummary {
  callId: string
  name: string
  status: CallStatus
}

/** A run's events, before the run has added its id. */
export type EventBody =
  /** `message` is absent where the run goes on with an earlier turn. */
  | { type: 'run-start'; messageId: string; message?: Message }
  /** A message that joins the conversation in mid-turn. */
  | { type: 'message'; message: Message }
  | { type: 'step-start'; messageId: string; createdAt: number; step: number; part: StepStartPart }
  | ({ type: 'text-delta'; offset: number; text: string } & AtPart)
  | ({ type: 'reasoning-delta'; offset: number; text: string } & AtPart)
  /**
   * More of a call's arguments, as JSON text. It changes no message: the call exists from its `tool-call`, which has the
   * same ids, and which never comes if the reply is cut off or retried first.
   */
  | ({ type: 'tool-input-delta'; offset: number; text: string } & AtCall)
  /** A whole part: new, or the final form of one that was streamed. */
  | { type: 'part'; messageId: string; part: Part }
  /** The request failed and is sent again after `delayMs`. The parts named in `discarded` no longer count. */
  | { type: 'retry'; messageId: string; attempt: number; delayMs: number; message: string; discarded: string[] }
  | ({ type: 'tool-call'; args: unknown; onClient?: true; providerMetadata?: ProviderMetadata } & AtCall)
  /** The call waits for an answer that may come after this run has ended. */
  | ({ type: 'tool-waiting' } & WaitingCall & AtCall)
  /** Its approval was durable, or came with more than a reply. */
  | ({ type: 'tool-answered'; requestId: string; answer: PermissionAnswer } & AtCall)
  /** `unreviewed`: the call's output is not for the model until `afterToolCall` has seen it. */
  | ({ type: 'tool-start'; unreviewed?: true } & AtCall)
  /** A string is more output. Any other value is the call's latest state. */
  | ({ type: 'tool-update'; progress: unknown; subAgent?: undefined } & AtCall)
  /** An event of a run that this call started. */
  | ({ type: 'tool-update'; progress: RunEvent; subAgent: true } & AtCall)
  | ({
      type: 'tool-end'
      status: CallStatus
      content: Content
      details?: unknown
      terminate: boolean
      views?: FileView[]
    } & AtCall)
  /** The provider began a call of its own, but the reply ended without its result. The call has no part. */
  | ({ type: 'provider-call-cut'; args: unknown } & AtCall)
  | { type: 'batch-end'; succeeded: CallSummary[]; failed: CallSummary[]; aborted: CallSummary[] }
  | { type: 'step-finish'; messageId: string; step: number; part: StepFinishPart }
  /** Also for a sub-agent's calls, so that one reader sees every question. */
  | ({ type: 'permission-asked' } & PendingPermission)
  /** `cancelled`: the question was withdrawn, as by a stop. */
  | { type: 'permission-replied'; requestId: string; callId: string; reply: PermissionReply | 'cancelled' }
  | { type: 'breaker-open'; denials: number; mode: PermissionMode }
  /** Older messages are being summarised. A `message` with the summary follows, unless that fails or is stopped. */
  | { type: 'compacting' }
  /** The turn goes on, but undo will not cover all that it changes. */
  | { type: 'snapshot-failed'; message: string }
  /** Something that the user should know, and that does not end the turn. `code` is stable, and `message` is for people. */
  | { type: 'notice'; code: string; message: string }
  | { type: 'stopping'; mode: StopMode }
  | { type: 'error'; reason: 'aborted' | 'failed'; code: string; message: string }
  | ({
      type: 'finish'
      messageId: string
      usage: Usage
      /** Why the turn's last reply ended, if it had one. */
      finishReason?: StepFinishPart['reason']
      /** Present if the turn changed something that no undo can take back. */
      uncovered?: Uncovered[]
    } & TurnOutcome)

export type RunEvent = EventBody & { runId: string }

/** Events about a session as a whole. They go to publishers, not to a run's readers. */
export type SessionEvent = { runId?: string } & (
  | { type: 'session.status'; status: SessionStatus }
  /** The conversation, in place of what a follower had. If it is only the tail, `cursor` is the id of its first message. */
  | { type: 'session.messages'; messages: Message[]; status: SessionStatus; cursor?: string }
  /** What the turn of `messageId` changed, or with `revert`, what a revert to it took back, within a summary's limits. */
  | { type: 'session.diff'; messageId: string; files: FileDiff[]; total?: ChangeSummary; revert?: true }
  | ({ type: 'session.updated' } & SessionState)
)

export type AgentEvent = RunEvent | SessionEvent

export type EventOf<T extends AgentEvent['type']> = Extract<AgentEvent, { type: T }>

export type Delta = EventOf<'text-delta' | 'reasoning-delta' | 'tool-input-delta'>

/** The streamed text that an event carries, for its own run or for a sub-agent. */
export function deltaIn(event: AgentEvent): Delta | undefined {
  if (event.type === 'tool-update') return event.subAgent && deltaIn(event.progress)
  return 'offset' in event ? event : undefined
}

export type Emit = (event: EventBody) => void
