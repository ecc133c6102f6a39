/** Presses of Esc that come closer together than this are one attempt to stop. */
const BURST_MS = 1_000

/** Tells Esc Esc, which opens the rewind picker, from the presses of someone who is stopping a turn. */
export class Escapes {
  #state: { type: 'none' | 'armed' } | { type: 'stopping'; at: number } = { type: 'none' }

  /** Whether the next Esc would rewind. */
  get isArmed(): boolean {
    return this.#state.type === 'armed'
  }

  /** Returns whether to rewind. `hasUse` if this press stops or withdraws something. */
  press(hasUse: boolean, now = performance.now()): boolean {
    const state = this.#state
    if (hasUse || (state.type === 'stopping' && now - state.at < BURST_MS)) {
      this.#state = { type: 'stopping', at: now }
      return false
    }
    this.#state = { type: state.type === 'armed' ? 'none' : 'armed' }
    return state.type === 'armed'
  }

  /** Another key has been pressed. */
  reset(): void {
    this.#state = { type: 'none' }
  }
}
