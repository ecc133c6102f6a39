import type { SessionUpdate } from '@agentclientprotocol/sdk'
import type { Message, Part, RunEvent } from '../../messages/index.ts'
import { type AppendOnlyEvent, AppendOnlyStream } from '../ui/index.ts'
import { describeCall, outcomeOf, outputOf } from './calls.ts'
import { toBlock } from './content.ts'

const CHUNKS = { text: 'agent_message_chunk', reasoning: 'agent_thought_chunk' } as const
/** Each update replaces a running call's output, so only its end is sent. */
const LIVE_OUTPUT_CHARS = 4_000

/** One turn's events as session updates. A sub-agent's calls are shown, but not its words. */
export class Updates {
  readonly #worktree: string
  /** One stream for the run, and one for each sub-agent. */
  readonly #streams = new Map<string, AppendOnlyStream>()
  /** By part id, which is the editor's id for a call: the model's own ids can repeat across sub-agents. */
  readonly #open = new Map<string, { callId: string; output: string }>()

  constructor(worktree: string) {
    this.#worktree = worktree
  }

  push(event: RunEvent, nested = false): SessionUpdate[] {
    if (event.type === 'tool-update' && event.subAgent) return this.push(event.progress, true)
    if (event.type === 'permission-asked' && !nested) {
      // A sub-agent's question comes as the run's own, while its call is still held back.
      const [runId] = [...this.#streams].find(([id, stream]) => id !== event.runId && stream.holds(event.callId)) ?? []
      if (runId) return [...this.push({ ...event, runId }, true), ...this.push(event)]
    }
    const stream = this.#streams.get(event.runId) ?? new AppendOnlyStream()
    this.#streams.set(event.runId, stream)
    return stream
      .push(event)
      .flatMap((piece) => [...this.#callUpdates(piece), ...(nested ? [] : messageUpdates(piece))])
  }

  /** The editor's id for a call that has not ended. */
  idOf(callId: string): string {
    return [...this.#open].findLast(([, call]) => call.callId === callId)?.[0] ?? callId
  }

  #callUpdates(piece: AppendOnlyEvent): SessionUpdate[] {
    if (piece.type === 'part' && piece.part.type === 'tool') return replayPart(piece.part, 'assistant', this.#worktree)
    if (!('partId' in piece)) return []
    const { partId: toolCallId, callId, name } = piece
    const update = { sessionUpdate: 'tool_call_update', toolCallId } as const
    switch (piece.type) {
      case 'tool-call': {
        this.#open.set(toolCallId, { callId, output: '' })
        const call = describeCall(toolCallId, name, piece.args, this.#worktree)
        return [{ sessionUpdate: 'tool_call', ...call, status: 'pending' }]
      }
      case 'tool-start':
        return [{ ...update, status: 'in_progress' }]
      case 'tool-update': {
        const call = this.#open.get(toolCallId)
        if (!call) return []
        const { progress } = piece
        const output = typeof progress === 'string' ? call.output + progress : (JSON.stringify(progress) ?? '')
        call.output = output.slice(-LIVE_OUTPUT_CHARS).toWellFormed()
        return [{ ...update, content: outputOf(call.output) }]
      }
      case 'tool-end':
        this.#open.delete(toolCallId)
        return [{ ...update, ...outcomeOf(piece, this.#worktree) }]
      default:
        return []
    }
  }
}

/** Belay's own words, set apart from the model's. */
function note(text: string): string {
  return `\n\n_${text}_\n\n`
}

export function noteUpdate(text: string): SessionUpdate {
  return { sessionUpdate: CHUNKS.text, content: { type: 'text', text: note(text) } }
}

function messageUpdates(piece: AppendOnlyEvent): SessionUpdate[] {
  const say = (kind: keyof typeof CHUNKS, text: string): SessionUpdate[] =>
    text ? [{ sessionUpdate: CHUNKS[kind], content: { type: 'text', text } }] : []
  switch (piece.type) {
    case 'block-delta':
      return say(piece.block.kind, piece.text)
    case 'block-end':
      return piece.block.state === 'discarded' ? say(piece.block.kind, note('That reply broke off. Disregard it.')) : []
    case 'part':
      return piece.part.type === 'file' ? [{ sessionUpdate: CHUNKS.text, content: toBlock(piece.part) }] : []
    case 'snapshot-failed':
      return say('text', note('Undo will not cover all that this turn changes.'))
    case 'notice':
      return say('text', note(piece.message))
    case 'breaker-open':
      return [{ sessionUpdate: 'current_mode_update', currentModeId: piece.mode }]
    default:
      return []
  }
}

/** A stored conversation as the updates that show it. */
export function replay(messages: readonly Message[], worktree: string): SessionUpdate[] {
  return messages.flatMap(({ role, parts }) => parts.flatMap((part) => replayPart(part, role, worktree)))
}

function replayPart(part: Part, role: Message['role'], worktree: string): SessionUpdate[] {
  if (part.type === 'tool') {
    const call = { ...describeCall(part.id, part.name, part.args, worktree), ...outcomeOf(part, worktree) }
    const nested = replay(part.transcript ?? [], worktree).filter(({ sessionUpdate }) => sessionUpdate === 'tool_call')
    return [{ sessionUpdate: 'tool_call', ...call }, ...nested]
  }
  const sessionUpdate = role === 'user' ? 'user_message_chunk' : CHUNKS.text
  if (part.type === 'file' || (part.type === 'text' && part.text && !part.synthetic)) {
    return [{ sessionUpdate, content: toBlock(part) }]
  }
  if (part.type !== 'reasoning' || !part.text) return []
  return [{ sessionUpdate: CHUNKS.reasoning, content: { type: 'text', text: part.text } }]
}
