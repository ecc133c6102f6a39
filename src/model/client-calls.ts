import type { ToolSpec } from './model.ts'
import type { ReplyOptions } from './retries.ts'

/** Marks the calls of client tools, so that a front end does not carry one out before it is asked to. */
export function markingClientCalls(tools: readonly ToolSpec[], options: ReplyOptions): ReplyOptions {
  if (!tools.some(({ onClient }) => onClient)) return options
  const isOnClient = (called: string): boolean => tools.some(({ name, onClient }) => onClient && name === called)
  return {
    ...options,
    emit: (event) =>
      options.emit(event.type === 'tool-call' && isOnClient(event.name) ? { ...event, onClient: true } : event),
  }
}
