import type { ExecutorOptions, WaitingHooks, Wrapper } from '../../executor/index.ts'
import { afterHook, beforeHook } from '../../executor/index.ts'
import type { Scope } from '../../scope/index.ts'
import { clientResults } from '../approvals/client-tool.ts'
import type { ParentRun } from '../delegation/parent.ts'
import { callerOf, markCall } from '../delegation/parent.ts'
import type { Settings } from '../options.ts'

/** The stages that each call of a run passes, in order. A feature that concerns calls is one more stage here. */
export function pipelineOf(
  settings: Settings<unknown>,
  scope: Scope,
  run: ParentRun,
  waiting: WaitingHooks,
): ExecutorOptions {
  const { tools, siblingAbort = true, maxConcurrentTools, toolTimeoutMs, beforeToolCall, afterToolCall } = settings
  const { emit, context, worktree, sessionId, trace, permissions, recording } = run
  const before = beforeToolCall && beforeHook(beforeToolCall, context)
  const gates = [before, permissions.stage(run, before)]
  const caller = callerOf(settings, run)
  const forClientTools = (): (Wrapper | undefined)[] => [
    // A client may carry a call out as soon as it is asked to.
    run.canWait ? recording.effects?.stage(caller, ({ tool }) => tool.onClient === true) : undefined,
    clientResults(run),
  ]
  const recorders: (Wrapper | undefined)[] = [
    ...([...tools.values()].some(({ onClient }) => onClient) ? forClientTools() : []),
    recording.patches?.stage(worktree, recording.outermostCall),
    recording.effects?.stage(caller, ({ tool }) => !tool.onClient),
    recording.recorder?.durableStart,
    markCall,
    trace?.toolCall.bind(trace),
  ]
  return {
    ...{ scope, emit, context, worktree, sessionId, tools, siblingAbort, maxConcurrentTools, toolTimeoutMs },
    waiting,
    gates: gates.filter((stage) => stage !== undefined),
    recorders: recorders.filter((stage) => stage !== undefined),
    review: afterToolCall && afterHook(afterToolCall, context, scope),
  }
}
