import type { RunEvent } from '../../messages/index.ts'

/** A run's events in another protocol. Unlike a bare generator, it can be closed while it waits for an event. */
export function translate<T>(
  run: AsyncIterable<RunEvent>,
  encode: (event: RunEvent) => T[] | Promise<T[]>,
): AsyncIterableIterator<T> {
  const events = run[Symbol.asyncIterator]()
  async function* read(): AsyncGenerator<T> {
    for await (const event of { [Symbol.asyncIterator]: () => events }) {
      const items = encode(event)
      yield* Array.isArray(items) ? items : await items
    }
  }
  const output = read()
  return {
    next: () => output.next(),
    async return() {
      await events.return?.()
      return output.return(undefined)
    },
    [Symbol.asyncIterator]() {
      return this
    },
  }
}
