import { runIn } from './ambient.ts'
import { Scope } from './scope.ts'
import { type GAVE_UP, untilStopped } from './wait.ts'

/**
 * Runs a wait, such as an approval, that a stop of any mode ends. Its signal fires then, and what it started is ended.
 *
 * @example
 * const reply = await interruptible(call.scope, (signal) => ask(request, signal))
 */
export async function interruptible<T>(
  parent: Scope,
  wait: (signal: AbortSignal) => T,
): Promise<Awaited<T> | typeof GAVE_UP> {
  const scope = new Scope({ parent })
  scope.onStop(({ cause }) => scope.stop('force', cause))
  try {
    return await untilStopped(
      scope,
      runIn(scope, async () => wait(scope.signal)),
    )
  } finally {
    await scope.close()
  }
}
