import type { StartOptions, Tool } from '../types.ts'

export type Args = Record<string, unknown>

export const MAX_STEPS = 250

export const anyObject = { type: 'object' as const, properties: {}, required: [], additionalProperties: true as const }

/** Stands in when a runtime gives its tool no signal. */
export const neverAborted = new AbortController().signal

/** Builds once per tool set what an application would share between its runs. */
export function shared<T>(build: (options: StartOptions) => T): (options: StartOptions) => T {
  const cache = new WeakMap<readonly Tool[], T>()
  return (options) => {
    const built = cache.get(options.tools) ?? build(options)
    cache.set(options.tools, built)
    return built
  }
}

/** Tool dispatch for the baselines: an error becomes the result, an abort ends the run. */
export async function callTool(tools: readonly Tool[], name: string, json: string, signal: AbortSignal) {
  try {
    return (await tools.find((tool) => tool.name === name)?.execute(JSON.parse(json), signal)) ?? 'No such tool'
  } catch (error) {
    signal.throwIfAborted()
    return String(error)
  }
}
