import { ambient, type Scope } from './scope.ts'

export function currentScope(): Scope | undefined {
  return ambient.getStore()
}

/** The signal of the tool call or phase that this code runs in, however deeply. */
export function currentSignal(): AbortSignal | undefined {
  return ambient.getStore()?.signal
}

export function runIn<T>(scope: Scope, fn: () => T): T {
  return ambient.run(scope, fn)
}

/**
 * Runs `fn` with no ambient scope, for work that must outlive the current call.
 *
 * @example
 * const audit = detached(() => auditor.run('Review the last change'))
 */
export function detached<T>(fn: () => T): T {
  return ambient.run(undefined, fn)
}
