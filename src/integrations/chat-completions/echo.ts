// Services disagree on how reasoning goes back to them, and each takes it in the form in which it sent it. So a part
// notes that form in its metadata, and no list of services is needed.

import type { JSONObject, SharedV3ProviderMetadata } from '@ai-sdk/provider'
import type { ReasoningDetail } from './wire.ts'

/** The field that reasoning came in. In `content`, it was an item of the type `thinking`. */
export type ReasoningField = 'reasoning_content' | 'reasoning' | 'content'

export interface Echo {
  field?: ReasoningField | undefined
  details?: ReasoningDetail[] | undefined
  /** The `extra_content` of a call or a message. */
  extra?: JSONObject | undefined
}

export function metadataOf(model: string, echo: Echo): SharedV3ProviderMetadata {
  return { chatCompletions: { model, ...echo } }
}

/** What goes back with a part. Another model gets none of it, since it may refuse the field or the signature. */
export function echoOf(model: string, metadata: SharedV3ProviderMetadata | undefined): Echo | undefined {
  const own = metadata?.chatCompletions
  return own?.model === model ? (own as Echo) : undefined
}

/** Adds streamed details to those so far. Text comes in pieces, and its signature in a piece of its own. */
export function addDetails(all: ReasoningDetail[], pieces: readonly ReasoningDetail[]): void {
  for (const piece of pieces) {
    const last = all.at(-1)
    const field = piece.type === 'reasoning.text' ? 'text' : piece.type === 'reasoning.summary' ? 'summary' : undefined
    const isNextBlock = last?.signature && piece.text
    if (!field || !last || last.type !== piece.type || last.index !== piece.index || isNextBlock) {
      all.push({ ...piece })
      continue
    }
    const text = (last[field] ?? '') + (piece[field] ?? '')
    for (const [name, value] of Object.entries(piece)) last[name] ||= value
    last[field] = text
  }
}
