import { Random } from '../../test/undo/property/random.ts'

/** Seeded choices that can start afresh, so that a stop which lands a little later does not shift every later choice. */
export class Dice extends Random {
  readonly #seed: number
  #round = 0
  #source: Random

  constructor(seed: number) {
    super(seed)
    this.#seed = seed
    this.#source = new Random(seed)
  }

  override below(limit: number): number {
    return this.#source.below(limit)
  }

  /** From here on, the choices depend only on the seed and on how often this was called. */
  startAfresh(): void {
    this.#source = new Random(this.#seed * 1_009 + ++this.#round)
  }
}
