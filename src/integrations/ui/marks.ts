import type { Block } from './reel.ts'

/** What a part needs to come back as it left. It travels under the key `belay` of the part's provider metadata. */
export interface Marks {
  /** The step's own. Without it, reasoning is not sent back. */
  prefix?: string
  state?: Block['state']
}

type Marked = Partial<Record<'providerMetadata' | 'callProviderMetadata', { belay?: Marks }>>

export function marksOf(part: object): Marks {
  const { providerMetadata, callProviderMetadata } = part as Marked
  return (providerMetadata ?? callProviderMetadata)?.belay ?? {}
}

/**
 * Whether a part of a UI message belongs to an attempt that broke off and was made again.
 *
 * @example
 * message.parts.filter((part) => !isDiscarded(part))
 */
export function isDiscarded(part: object): boolean {
  return marksOf(part).state === 'discarded'
}
