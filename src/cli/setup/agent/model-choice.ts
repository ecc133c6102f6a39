import { UsageError } from '../../exit.ts'
import type { AgentFlags } from '../flags.ts'
import type { ModelOverride } from './load.ts'
import { loadModel } from './models.ts'

export type ModelSettings = Pick<AgentFlags, 'baseUrl' | 'contextWindow'>

const providerOf = (name: string): string | undefined => name.split('/')[0]

/** The model of the next turn. An address stays with the provider that it was given for, and a window with its model. */
export class ModelChoice {
  /** As `PROVIDER/ID`. An agent's own model has only its id. */
  name: string
  /** Absent while the model is the one that the command began with. */
  override: ModelOverride | undefined
  readonly #first: ModelSettings & { name: string; id: string }
  readonly #offered: readonly string[]
  /** The models that have been used, each with what it was given. */
  readonly #used = new Map<string, ModelSettings>()

  constructor({ model, models = [], baseUrl, contextWindow }: AgentFlags, modelId: string) {
    this.name = model ?? modelId
    this.#first = { name: this.name, id: modelId, baseUrl, contextWindow }
    this.#offered = models
    this.#used.set(this.name, { baseUrl, contextWindow })
  }

  get id(): string {
    return this.override?.model.modelId ?? this.#first.id
  }

  get settings(): ModelSettings {
    return this.#used.get(this.name) ?? {}
  }

  get known(): string[] {
    return [...new Set([...this.#used.keys(), ...this.#offered])]
  }

  /** If it rejects, nothing has changed. */
  async switchTo(name: string, given: ModelSettings = {}): Promise<void> {
    const own = this.#used.get(name)
    const sibling = [...this.#used].findLast(([other]) => providerOf(other) === providerOf(name))?.[1]
    const settings = {
      baseUrl: given.baseUrl ?? (own ?? sibling)?.baseUrl,
      contextWindow: given.contextWindow ?? own?.contextWindow,
    }
    const first = this.#first
    const isFirst =
      name === first.name && settings.baseUrl === first.baseUrl && settings.contextWindow === first.contextWindow
    // Its scripted commands delete files, and are meant for its own scratch project.
    if (name === 'demo' && first.name !== 'demo')
      throw new UsageError('The demo model needs a chat of its own: belay --model demo')
    this.override = isFirst
      ? undefined
      : { model: await loadModel(name, settings.baseUrl), contextWindow: settings.contextWindow }
    this.name = name
    this.#used.set(name, settings)
  }
}
