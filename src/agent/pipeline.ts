import { afterHook, beforeHook, type ExecutorOptions, type Wrapper } from '../executor/index.ts'
import { permissionGate } from './permission-gate.ts'
import { CALL, type Turn } from './turn.ts'

/** Lets a run that starts anywhere inside the tool find its call. */
const adoptSubAgents: Wrapper = (call, next) => {
  CALL.set(call.scope, call)
  return next()
}

/** The stages that each call of a turn passes, in order. */
export function executorOf(turn: Turn): ExecutorOptions {
  const { settings, scope, emit, context, worktree, sessionId } = turn
  const { tools, siblingAbort = true, maxConcurrentTools, toolTimeoutMs, beforeToolCall, afterToolCall } = settings
  const { recorder, patches } = turn.root
  const traced: Wrapper | undefined = turn.trace?.toolCall.bind(turn.trace)
  return {
    ...{ scope, emit, context, worktree, sessionId, tools, siblingAbort, maxConcurrentTools, toolTimeoutMs },
    gates: [...(beforeToolCall ? [beforeHook(beforeToolCall, context)] : []), permissionGate(turn)],
    recorders: [patches?.wrapperFor(turn), recorder?.durableStart, adoptSubAgents, traced].filter(
      (stage) => stage !== undefined,
    ),
    review: afterToolCall && afterHook(afterToolCall, context, scope),
  }
}
