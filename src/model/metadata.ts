import type { ProviderMetadata } from '../messages/index.ts'

type Metadata = ProviderMetadata | undefined

/** Merges field by field within each provider; `later` wins. */
export function mergeMetadata(earlier: Metadata, later: Metadata): Metadata {
  if (!earlier || !later) return later ?? earlier
  const merged = Object.entries(later).map(([provider, fields]) => [provider, { ...earlier[provider], ...fields }])
  return { ...earlier, ...Object.fromEntries(merged) }
}

/** The field for a part or an event, as plain JSON: providers leave `undefined` in theirs. */
export function metadataField(metadata: Metadata): { providerMetadata?: ProviderMetadata } {
  return metadata ? { providerMetadata: JSON.parse(JSON.stringify(metadata)) } : {}
}

/**
 * Whether this names an item of an OpenAI response. Those must be sent back all together, or else without their ids.
 */
export function hasItemId(metadata: Metadata): boolean {
  return Object.values(metadata ?? {}).some((fields) => fields.itemId !== undefined)
}

export function withoutItemId(metadata: Metadata): Metadata {
  if (!metadata) return undefined
  return Object.fromEntries(Object.entries(metadata).map(([provider, { itemId: _, ...fields }]) => [provider, fields]))
}

/**
 * Whether `chatCompletions` got this reasoning from the model as plain text. No signature binds that to what came before
 * it, and some services require it back, so it outlasts a summary.
 */
export function isPlainReasoningOf(model: string | undefined, metadata: Metadata): boolean {
  return metadata?.chatCompletions?.field !== undefined && metadata.chatCompletions.model === model
}
