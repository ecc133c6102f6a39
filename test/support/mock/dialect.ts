import { randomUUID } from 'node:crypto'
import type { LanguageModelV3 } from '@ai-sdk/provider'

/** What the model says, before it is put in a provider's format. */
export interface Script {
  reasoning?: string
  /** One delta for each. */
  text: string[]
  /** `args` is the JSON text. */
  calls: { name: string; args: string }[]
}

/** One provider's wire format and rules. */
export interface Dialect<Body = unknown, Event = unknown> {
  basePath: string
  modelId: string
  /** Matches the path of a streaming request. */
  route: RegExp
  model(baseURL: string, modelId: string): LanguageModelV3
  encode(script: Script, body: Body): Event[]
  /** Whether the event carries a piece of text, reasoning or arguments. */
  isDelta(event: Event): boolean
  /** The provider's error, as a response body and as an event. */
  error(status: number, message: string, code?: string): object
  /** Sees each event that answers `body`, to learn which signatures and ids were really issued. */
  watch?(body: Body): (event: Event) => void
  /** Throws a `Refusal` where the provider would answer 400. */
  check(body: Body): void
  /** The request as a flat list, as a prompt cache sees it. */
  flatten(body: Body): unknown[]
}

export class Refusal extends Error {}

export function demand(condition: unknown, rule: string): asserts condition {
  if (!condition) throw new Refusal(rule)
}

/** The rule that all providers share. Both lists name calls in order. */
export function demandAnswered(calls: unknown[], results: unknown[]): void {
  demand(
    JSON.stringify(calls) === JSON.stringify(results),
    `each call needs exactly one result directly after it: calls [${calls}], results [${results}]`,
  )
}

export const KEY = 'mock-key'

/** What every whole reply reports. */
export const USAGE = { input: 100, cached: 40, output: 7 }

export function uniqueId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`
}

export function halves(text: string): string[] {
  const middle = Math.ceil(text.length / 2)
  return [text.slice(0, middle), text.slice(middle)].filter(Boolean)
}
