import type { CallSummary, Usage } from '../../messages/index.ts'
import { addUsage, NO_USAGE } from '../../messages/index.ts'

/** A run's token usage and abandoned calls, with those of its sub-agents. */
export class Totals {
  readonly abandoned: CallSummary[] = []
  readonly #parent: Totals | undefined
  #usage: Usage = { ...NO_USAGE }

  constructor(parent: Totals | undefined) {
    this.#parent = parent
  }

  get usage(): Usage {
    return this.#usage
  }

  addUsage(usage: Usage): void {
    this.#usage = addUsage(this.#usage, usage)
    this.#parent?.addUsage(usage)
  }

  addAbandoned(call: CallSummary): void {
    this.abandoned.push(call)
    this.#parent?.addAbandoned(call)
  }
}
