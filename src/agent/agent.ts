import type { Input } from './input.ts'
import { LocalRun } from './local-run.ts'
import { type AgentOptions, type RunOptions, type Settings, toSettings } from './options.ts'
import type { Run } from './run.ts'

/**
 * A model with its tools and limits. It holds no conversation, so one agent serves any number of runs.
 *
 * @example
 * const run = new Agent({ model, tools }).run('Fix the failing test')
 * stopButton.onclick = () => run.stop()
 * const { status, text, messages } = await run.result
 */
export class Agent<Context = unknown, Output = unknown> {
  readonly options: Readonly<AgentOptions<Context, Output>>
  readonly #settings: Settings<Context>

  constructor(options: AgentOptions<Context, Output>) {
    this.#settings = toSettings(options)
    this.options = { ...options }
  }

  /** Starts a turn. Without input, it goes on with the turn that the history ends in. */
  run(input?: Input, options: RunOptions<Context> = {}): Run<Output> {
    return new LocalRun(this.#settings as Settings<unknown>, input, options) as Run<Output>
  }

  /** A copy with some options replaced. */
  with(overrides: Partial<AgentOptions<Context, Output>>): Agent<Context, Output> {
    return new Agent({ ...this.options, ...overrides })
  }
}
