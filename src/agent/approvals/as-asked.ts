// A schema may give other values each time it is applied, as with a default that is the date or a new id. A call that
// has waited is prepared anew, and must still run with the values that its question showed.
import { isDeepStrictEqual } from 'node:util'
import type { Call } from '../../executor/index.ts'
import { toJson, withArguments } from '../../executor/index.ts'

/** The call with the arguments that were shown. It throws if the schema no longer gives those. */
export async function asAsked(call: Call): Promise<Call> {
  const { askedArgs, args: sent } = call.part
  if (askedArgs === undefined || matches(call, askedArgs)) return call
  // The second keeps the model's own values, which a schema that transforms them must not get twice.
  for (const args of [askedArgs, { ...Object(askedArgs), ...Object(sent) }]) {
    const again = await withArguments(call, structuredClone(args))
    if ('tool' in again && matches(again, askedArgs)) return again
  }
  throw new Error('The call did not run, as its arguments are no longer those that were approved. Make it again.')
}

/** A field that a later version of the tool has added is no difference. */
function matches({ args }: Call, asked: unknown): boolean {
  const now = Object(toJson(args))
  return Object.entries(Object(asked)).every(([name, value]) => isDeepStrictEqual(now[name], value))
}
