import type { Scope } from './scope.ts'

/** A value attached to a scope and seen by everything under it. */
export class ScopeKey<T> {
  readonly #values = new WeakMap<Scope, T>()

  set(scope: Scope, value: T): void {
    this.#values.set(scope, value)
  }

  /** The value on the scope or on its nearest ancestor that has one. */
  get(scope: Scope | undefined): T | undefined {
    return scope && (this.#values.get(scope) ?? this.get(scope.parent))
  }
}
