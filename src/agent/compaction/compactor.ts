import type { Emit } from '../../messages/index.ts'
import {
  BelayError,
  beginsTurn,
  type CompactionPart,
  carriedAfter,
  compactionOf,
  foldEvent,
  type Message,
  newId,
  partsOf,
  syntheticMessage,
  textOf,
} from '../../messages/index.ts'
import { inWindow, type Reply } from '../../model/index.ts'
import { Scope } from '../../scope/index.ts'
import type { AskModel } from '../ask-model.ts'
import type { Settings } from '../options.ts'
import type { Turn } from '../turn.ts'
import { CHARS_PER_TOKEN, tokensInWindow, tokensOf } from './tokens.ts'
import { shortened, transcriptOf } from './transcript.ts'

/** Compaction begins at this share of the context window, and leaves this share of the conversation as it is. */
const NEAR_LIMIT = 0.8
const KEPT_SHARE = 0.2

/** A summary that leaves the window fuller than this would soon be followed by another. */
const STILL_FULL = 0.7

/** The ends of a reply that leave a summary unfinished. */
const UNFINISHED: Partial<Record<Reply['reason'], string>> = {
  length: "reached the model's limit of output",
  'content-filter': "was stopped by the provider's content filter",
  'tool-calls': 'broke off for a tool call',
  other: 'ended for an unknown reason',
}

/** If even the request for a summary is too long, its transcript is halved until it has fewer characters than this. */
const SHORTEST_TRANSCRIPT = 500

const INSTRUCTIONS = `Summarise the conversation below, so that an assistant who reads only your summary can go on with it.
Keep: what the user asked for and every constraint they set; decisions and their reasons; files, commands and names,
exactly; what is done, what failed or was interrupted, and what remains. Reply with the summary alone.`

export type Compaction = { end: 'done' | 'nothing' | 'stopped' } | { end: 'failed'; error: BelayError }

export interface CompactorOptions {
  settings: Pick<Settings<unknown>, 'model' | 'modelOptions' | 'contextWindow'>
  scope: Scope
  turn: Pick<Turn, 'runId' | 'messages' | 'emit'>
  askModel: AskModel
}

/** Replaces older messages by a summary in the model's requests. The conversation itself keeps them. */
export class Compactor {
  readonly #options: CompactorOptions
  /** Once it has given up, the run compacts only when the provider refuses a request. */
  #state: 'watching' | 'just-compacted' | 'given-up' = 'watching'

  constructor(options: CompactorOptions) {
    this.#options = options
  }

  /** Compacts if the next request would come near the model's limit. */
  compactIfDue(): Promise<Compaction> | undefined {
    const { settings, turn } = this.#options
    if (!Number.isFinite(settings.contextWindow)) return undefined
    if (this.#state === 'just-compacted') this.#checkGain()
    const due = this.#state !== 'given-up' && tokensInWindow(turn.messages) > settings.contextWindow * NEAR_LIMIT
    return due ? this.compact() : undefined
  }

  /** Summarises all but the latest messages and the turn's prompt. The user hears of the first failure. */
  async compact(): Promise<Compaction> {
    const compaction = await this.#summarise(this.#latest())
    if (compaction.end === 'done' && this.#state === 'watching') this.#state = 'just-compacted'
    if (compaction.end === 'failed') {
      this.#giveUp('compaction-failed', `Older messages could not be summarised. ${compaction.error.message}`)
    }
    return compaction
  }

  compactAll(): Promise<Compaction> {
    return this.#summarise([])
  }

  /** Goes by the first request after a summary, since only the provider's count includes the system prompt and tools. */
  #checkGain(): void {
    const { settings, turn } = this.#options
    const last = turn.messages.findLast((message) => compactionOf(message) || partsOf(message, 'step-finish')[0])
    const usage = last && partsOf(last, 'step-finish')[0]?.usage
    if (!usage) return
    this.#state = 'watching'
    const before = turn.messages.slice(0, turn.messages.lastIndexOf(last))
    const tokens = Math.round(Math.max(usage.incomplete ? 0 : usage.inputTokens, tokensOf(inWindow(before))))
    if (tokens <= settings.contextWindow * STILL_FULL) return
    this.#giveUp(
      'compaction-ineffective',
      `Even with a summary, a request takes about ${tokens} of the ${settings.contextWindow} tokens in the context window. Shorten the prompt or the list of tools, or use a larger window.`,
    )
  }

  #giveUp(code: string, message: string): void {
    if (this.#state !== 'given-up') this.#options.turn.emit({ type: 'notice', code, message })
    this.#state = 'given-up'
  }

  /** The messages that stay as they are. */
  #latest(): Message[] {
    const { settings, turn } = this.#options
    const window = inWindow(turn.messages)
    let budget = Math.min(settings.contextWindow, tokensOf(window)) * KEPT_SHARE
    const lastOld = window.findLastIndex((message) => {
      budget -= tokensOf([message])
      return budget < 0
    })
    const prompt = window.findLast(beginsTurn)
    return window.filter((message, index) => index > lastOld || message === prompt)
  }

  /** The conversation changes only at the very end, so a stop or a failure leaves it as it was. */
  async #summarise(keep: readonly Message[]): Promise<Compaction> {
    const { settings, scope, turn } = this.#options
    const lastSummary = turn.messages.findLast(compactionOf)?.id
    const kept = new Set(keep.map(({ id }) => id).filter((id) => id !== lastSummary))
    const window = inWindow(turn.messages)
    if (scope.stopped) return { end: 'stopped' }
    if (window.every(({ id }) => kept.has(id) || id === lastSummary)) return { end: 'nothing' }
    turn.emit({ type: 'compacting' })

    const transcript = transcriptOf(window.filter((message) => !kept.has(message.id) || beginsTurn(message)))
    let length = Math.min(transcript.length, settings.contextWindow * NEAR_LIMIT * CHARS_PER_TOKEN)
    for (let isHalved = false; ; isHalved = true, length /= 2) {
      const summary = await this.#askForSummary(shortened(transcript, length))
      if (typeof summary === 'string') {
        const part: CompactionPart = {
          id: newId('prt'),
          type: 'compaction',
          summary,
          kept: [...kept],
          ...carriedAfter(turn.messages),
        }
        const message: Message = { id: newId('msg'), role: 'assistant', createdAt: Date.now(), parts: [part] }
        turn.emit({ type: 'message', message })
        return { end: 'done' }
      }
      const code = summary.end === 'failed' && summary.error.code
      // A request that only just fits leaves no room for its summary.
      const tooLong = code === 'context-overflow' || (isHalved && code === 'incomplete-summary')
      if (!tooLong || length < SHORTEST_TRANSCRIPT) return summary
    }
  }

  async #askForSummary(transcript: string): Promise<string | Compaction> {
    const { settings, scope: run, turn, askModel } = this.#options
    const { headers, providerOptions } = settings.modelOptions ?? {}
    const reply: Message = { id: newId('msg'), role: 'assistant', createdAt: Date.now(), parts: [] }
    const messages = [syntheticMessage(`${INSTRUCTIONS}\n\n<conversation>\n${transcript}\n</conversation>`), reply]
    // A summary is of no use to a run that is ending, so even a graceful stop cuts it off.
    const scope = new Scope({ parent: run })
    scope.onStop(({ cause }) => scope.stop('force', cause))
    const emit: Emit = (body) => foldEvent(messages, { ...body, runId: turn.runId })
    const request = { model: settings.model, tools: [], options: { headers, providerOptions } }
    const result = await askModel(request, { messages, messageId: reply.id, scope, emit })
    await scope.close()
    if (run.stopped) return { end: 'stopped' }
    if (result.end === 'failed') return result
    const fault = UNFINISHED[result.reason]
    if (fault) {
      const error = new BelayError('incomplete-summary', `The summary ${fault}, so the conversation is kept in full.`)
      return { end: 'failed', error }
    }
    const summary = textOf(messages[1] ?? reply).trim()
    return summary || { end: 'failed', error: new BelayError('empty-summary', 'The model gave no summary. Try again.') }
  }
}
