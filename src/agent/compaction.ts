import {
  BelayError,
  beginsTurn,
  type CompactionPart,
  foldEvent,
  type Message,
  newId,
  textOf,
} from '../messages/index.ts'
import { compactionOf, inWindow } from '../model/index.ts'
import { Scope } from '../scope/index.ts'
import { syntheticMessage } from './input.ts'
import { CHARS_PER_TOKEN, tokensInWindow, tokensOf } from './tokens.ts'
import { shortened, transcriptOf } from './transcript.ts'
import type { Ending, Turn } from './turn.ts'

/** Compaction begins at this share of the context window, and leaves this share of the conversation as it is. */
const NEAR_LIMIT = 0.8
const KEPT_SHARE = 0.2

/** If even the request for a summary is too long, it is halved this often. */
const MAX_HALVINGS = 3

const INSTRUCTIONS = `Summarise the conversation below, so that an assistant who reads only your summary can go on with it.
Keep: what the user asked for and every constraint they set; decisions and their reasons; files, commands and names,
exactly; what is done, what failed or was interrupted, and what remains. Reply with the summary alone.`

type Compaction = { end: 'done' | 'nothing' | 'stopped' } | { end: 'failed'; error: BelayError }

export function nearLimit({ messages, settings: { contextWindow } }: Turn): boolean {
  return Number.isFinite(contextWindow) && tokensInWindow(messages) > contextWindow * NEAR_LIMIT
}

/** Summarises all but the latest messages and the turn's prompt. */
export function compact(turn: Turn): Promise<Compaction> {
  const window = inWindow(turn.messages)
  let budget = Math.min(turn.settings.contextWindow, tokensOf(window)) * KEPT_SHARE
  const lastOld = window.findLastIndex((message) => {
    budget -= tokensOf([message])
    return budget < 0
  })
  const prompt = window.findLast(beginsTurn)
  return summarise(
    turn,
    window.filter((message, index) => index > lastOld || message === prompt),
  )
}

export async function compactOnRequest(turn: Turn): Promise<Ending> {
  const compaction = await summarise(turn, [])
  return compaction.end === 'failed' ? { status: 'failed', error: compaction.error } : { status: 'completed' }
}

/** The conversation changes only at the very end, so a stop or a failure leaves it as it was. */
async function summarise(turn: Turn, keep: readonly Message[]): Promise<Compaction> {
  const lastSummary = turn.messages.findLast(compactionOf)?.id
  const kept = new Set(keep.map(({ id }) => id).filter((id) => id !== lastSummary))
  const window = inWindow(turn.messages)
  if (turn.scope.stopped) return { end: 'stopped' }
  if (window.every(({ id }) => kept.has(id) || id === lastSummary)) return { end: 'nothing' }
  turn.emit({ type: 'compacting' })

  const transcript = transcriptOf(window.filter((message) => !kept.has(message.id) || beginsTurn(message)))
  let length = Math.min(transcript.length, turn.settings.contextWindow * NEAR_LIMIT * CHARS_PER_TOKEN)
  for (let halvings = 0; ; halvings++, length /= 2) {
    const summary = await askForSummary(turn, shortened(transcript, length))
    if (typeof summary === 'string') {
      const part: CompactionPart = { id: newId('prt'), type: 'compaction', summary, kept: [...kept] }
      turn.emit({
        type: 'message',
        message: { id: newId('msg'), role: 'assistant', createdAt: Date.now(), parts: [part] },
      })
      return { end: 'done' }
    }
    if (summary.end !== 'failed' || summary.error.code !== 'context-overflow' || halvings === MAX_HALVINGS)
      return summary
  }
}

async function askForSummary(turn: Turn, transcript: string): Promise<string | Compaction> {
  const { model, modelOptions } = turn.settings
  const { headers, providerOptions } = modelOptions ?? {}
  const reply: Message = { id: newId('msg'), role: 'assistant', createdAt: Date.now(), parts: [] }
  const messages = [syntheticMessage(`${INSTRUCTIONS}\n\n<conversation>\n${transcript}\n</conversation>`), reply]
  // To the run this is a wait, which a stop of any mode ends.
  const scope = new Scope({ parent: turn.scope })
  scope.onStop(({ cause }) => scope.stop('force', cause))
  const result = await turn.ask(
    { model, tools: [], options: { headers, providerOptions } },
    {
      ...{ messages, messageId: reply.id, scope },
      emit: (body) => foldEvent(messages, { ...body, runId: turn.runId }),
    },
  )
  await scope.close()
  if (turn.scope.stopped) return { end: 'stopped' }
  if (result.end === 'failed') return result
  return (
    textOf(messages[1] ?? reply).trim() || {
      end: 'failed',
      error: new BelayError('empty-summary', 'The model gave no summary. Try again.'),
    }
  )
}
