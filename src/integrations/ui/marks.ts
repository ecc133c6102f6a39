import type { PlainerForm } from '../../messages/index.ts'
import type { Block } from './append-only.ts'

/** What Belay needs to rebuild a part that a front end sends back. It is under `belay` in the provider metadata. */
export interface Marks {
  /** The `prefixOf` of the part's step. Without it, reasoning is not sent back to the provider. */
  prefix?: string
  /** How the request of the part's step was changed after a refusal. */
  plainer?: PlainerForm
  state?: Block['state']
  /** A sub-agent's call, which is shown only so that it can be answered. */
  subAgent?: true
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
