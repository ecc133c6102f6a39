/** Random choices that depend on nothing but the seed. The generator is SplitMix32. */
export class Random {
  #state: number

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x2c1b3c6d)
  }

  /** An integer from 0 to `limit - 1`. */
  below(limit: number): number {
    this.#state = (this.#state + 0x9e3779b9) | 0
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad)
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97)
    return ((bits ^ (bits >>> 15)) >>> 0) % limit
  }

  percent(chance: number): boolean {
    return this.below(100) < chance
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]
  }

  weighted<T>(choices: readonly (readonly [weight: number, value: T])[]): T {
    return this.pick(choices.flatMap(([weight, value]) => Array(weight).fill(value)))
  }
}
