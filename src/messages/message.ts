import type { DiffSummary } from './changes/diffs.ts'
import type { EffectPart } from './changes/effect-part.ts'
import type { PatchPart } from './changes/patch.ts'
import type { Content, ProviderMetadata } from './content.ts'
import type { CallStatus, PermissionAnswer, TurnOutcome } from './outcome.ts'
import type { Usage } from './usage.ts'

interface StreamedPart {
  id: string
  text: string
  /** The reply was cut off inside this block. */
  interrupted?: true
  providerMetadata?: ProviderMetadata
}

export interface TextPart extends StreamedPart {
  type: 'text'
  /** Written by Belay for the model, not by the user. */
  synthetic?: true
}

export interface ReasoningPart extends StreamedPart {
  type: 'reasoning'
}

export interface FilePart {
  id: string
  type: 'file'
  mediaType: string
  /** Base64, or an http(s) URL for the provider to fetch. */
  data: string
  filename?: string
  providerMetadata?: ProviderMetadata
}

/** A page or a document that the provider says its reply draws on. It is never sent back to a model. */
export type SourcePart = {
  id: string
  type: 'source'
  /** The provider's id for it. */
  sourceId: string
  providerMetadata?: ProviderMetadata
} & (
  | { sourceType: 'url'; url: string; title?: string }
  | { sourceType: 'document'; mediaType: string; title: string; filename?: string }
)

/** A version of a file that a call showed the model, or made for it. `digest` is a short hash of all of the file. */
export type FileView = { path: string; digest: string } & (
  | { how: 'write' }
  /** `before` is the digest of the version that was edited. */
  | { how: 'edit'; before: string }
  /** `offset` is the first line shown. `next` is the line after the last, if the file goes on. */
  | { how: 'read'; offset: number; next?: number }
)

/** A call and its outcome in one part, so that a call without a result cannot be written down. */
export interface ToolPart {
  id: string
  type: 'tool'
  callId: string
  name: string
  /** As the model sent them: the raw text where that was not JSON. */
  args: unknown
  status: 'pending' | 'running' | CallStatus
  /** The result; while the call runs, its output so far. */
  content: Content
  details?: unknown
  terminate?: boolean
  /** The files that the call read or changed, by which `write` knows what the model has seen. */
  views?: FileView[]
  /** The latest update that was not text, while the call runs. */
  progress?: unknown
  /** While the call runs: `afterToolCall` has yet to see its output, so no model may. */
  unreviewed?: true
  /** Present if its approval is durable, or came with more than a reply. Until it is answered, it has no `reply`. */
  approval?: { requestId: string } & Partial<PermissionAnswer>
  /** The arguments that its durable question showed, where the tool's schema made them differ from `args`. */
  askedArgs?: unknown
  /** Its result comes from the client. */
  onClient?: true
  /** While it waits for a client to give its result: the id of that request. */
  resultRequest?: string
  /** The messages of the sub-agents that it ran. Never sent to the model. */
  transcript?: Message[]
  /** The provider ran this call itself, and `details` holds its result. */
  providerResult?: { providerMetadata?: ProviderMetadata }
  providerMetadata?: ProviderMetadata
}

/** How a refused request was changed to get it accepted. Later requests to the same model are changed alike. */
export interface PlainerForm {
  /** The provider and the model id. */
  model: string
  changes: string[]
  /** What the user was told. */
  notice: string
}

export interface StepStartPart {
  id: string
  type: 'step-start'
  /** Names the model, system prompt and tools of the request. Reasoning goes back only under the same ones. */
  prefix?: string
  /** The only tools that this step's calls can run. Absent if those are all of the agent's. */
  activeTools?: string[]
  /** Present if the provider refused this step's request, and then accepted a plainer form of it. */
  plainer?: PlainerForm
  /** With undo, the last known tree of the worktree. */
  snapshot?: string
}

export interface StepFinishPart {
  id: string
  type: 'step-finish'
  /** The provider's finish reason, or `interrupted` for a reply that a stop or a failure cut off. */
  reason: 'stop' | 'length' | 'content-filter' | 'tool-calls' | 'other' | 'interrupted'
  usage: Usage
  snapshot?: string
}

/** Stands in for the messages before it, except those in `kept`. They all stay in the conversation. */
export interface CompactionPart {
  id: string
  type: 'compaction'
  summary: string
  /** Message ids, in order. */
  kept: string[]
  /** Absent if there is nothing to carry. */
  carried?: Carried
}

/** What later turns must know of all the messages before a summary, so that they need not load those. */
export interface Carried {
  /** The version of each file that the model last saw, by path. */
  files?: Record<string, KnownFile>
  /** The files that patches have marked as private. A folder stands for all that is in it. */
  privatePaths?: string[]
  plainer?: PlainerForm[]
}

export interface KnownFile {
  digest: string
  /** A newer version that the model is reading page by page, and the first line of it that it lacks. */
  reading?: { digest: string; next: number }
}

export type Part =
  | TextPart
  | ReasoningPart
  | FilePart
  | SourcePart
  | ToolPart
  | StepStartPart
  | StepFinishPart
  | PatchPart
  | EffectPart
  | CompactionPart

/** A user's prompt, or one step: a reply of the model with the results of its calls. */
export interface Message {
  id: string
  role: 'user' | 'assistant'
  /** Milliseconds since the epoch. */
  createdAt: number
  parts: Part[]
  /** A prompt that joined a turn in progress. */
  steered?: true
  /** A prompt that came with a context of its own, which is never stored. */
  ownContext?: true
  /** On the user message that began a turn: how that turn ended. */
  outcome?: TurnOutcome
  /** On the same message: what that turn changed, within limits. `session.diff` gives all of it. */
  summary?: DiffSummary
}

export function partsOf<T extends Part['type']>(message: Message, type: T): Extract<Part, { type: T }>[] {
  return message.parts.filter((part): part is Extract<Part, { type: T }> => part.type === type)
}

export function callsIn(messages: readonly Message[] = []): ToolPart[] {
  return messages.flatMap((message) => partsOf(message, 'tool'))
}

/** Whether a call has yet to get its result. */
export function isOpen(call: ToolPart): boolean {
  return call.status === 'pending' || call.status === 'running'
}

/** Whether a message is the prompt that began a turn. */
export function beginsTurn({ role, parts, steered }: Message): boolean {
  return role === 'user' && !steered && !parts.every((part) => part.type === 'text' && part.synthetic)
}

/** Whether a message is a step that is still running, that waits for answers, or that a crash cut off. */
export function isUnfinishedStep(message: Message): boolean {
  if (message.parts[0]?.type !== 'step-start') return false
  return partsOf(message, 'step-finish').length === 0 || partsOf(message, 'tool').some(isOpen)
}

export function textOf(message: Message): string {
  return partsOf(message, 'text')
    .map((part) => part.text)
    .join('')
}
