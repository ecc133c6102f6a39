import { contentText, type Emit, type FileView, messageOf, OutOfReachError } from '../messages/index.ts'
import { GAVE_UP, runIn, Scope, withinGrace } from '../scope/index.ts'
import { type Call, declared } from './call.ts'
import { FILE_VIEWS } from './file-views.ts'
import type { Review } from './hooks.ts'
import {
  closeWithNotes,
  failed,
  fromResult,
  interrupted,
  type Outcome,
  outOfReach,
  skipped,
  toJson,
  waiting,
  whyStopped,
  withNote,
} from './outcome.ts'
import { CappedOutput, capContent } from './output.ts'
import type { Tool, ToolContext, ToolOwner } from './tool.ts'

export interface InvokeOptions extends Pick<ToolContext, 'context' | 'worktree' | 'sessionId'> {
  emit: Emit
  toolTimeoutMs: number
  review?: Review
}

type Invocation = Pick<Call, 'callId' | 'name' | 'messageId' | 'partId' | 'scope' | 'tool' | 'args' | 'timeoutMs'>

type AloneOptions = Pick<ToolContext, 'callId' | 'key' | 'context' | 'worktree' | 'sessionId'> &
  Pick<ToolOwner['options'], 'toolTimeoutMs' | 'graceMs'> & { parent: Scope }

export const DEFAULT_TOOL_TIMEOUT_MS = 30_000

/** How many timeouts a call may last in all, if its progress extends them. */
const MOST_TIMEOUTS = 10

const unfinished = new WeakSet<Scope>()

/** Records that a stop cut short some work under `scope`. The calls around it then end as aborted, even if they return. */
export function markUnfinished(scope: Scope | undefined): void {
  for (let around = scope; around?.stopped; around = around.parent) unfinished.add(around)
}

const waitingInside = new WeakSet<Scope>()

/** Records that the sub-agent of the call around `scope` waits for answers. The call then has no result yet. */
export function markWaiting(scope: Scope | undefined): void {
  if (scope) waitingInside.add(scope)
}

/** Runs the tool. Resolves once all that it started is over, and never later than the grace time allows. */
export async function invoke(call: Invocation, options: InvokeOptions): Promise<Outcome> {
  const { emit, context, worktree, sessionId } = options
  const { callId, name, messageId, partId } = call
  const at = { callId, name, messageId, partId }
  if (call.scope.stopped) return skipped(call.scope)
  emit({ type: 'tool-start', ...at, ...(options.review && { unreviewed: true }) })
  // A listener to that event may have stopped the run. Check again, as a tool can miss a signal that has already fired.
  if (call.scope.forced) return skipped(call.scope)

  const scope = new Scope({ parent: call.scope })
  const output = new CappedOutput()
  const timeoutMs = call.timeoutMs ?? options.toolTimeoutMs
  const extendsUntil = call.tool.progressExtendsTimeout && performance.now() + timeoutMs * (MOST_TIMEOUTS - 1)
  const views: FileView[] = []
  FILE_VIEWS.set(scope, views)
  const ctx: ToolContext = {
    callId,
    key: partId,
    context,
    worktree,
    sessionId,
    get signal(): AbortSignal {
      return scope.signal
    },
    defer: (cleanup) => scope.defer(cleanup),
    update(progress) {
      if (!scope.open) return
      if (extendsUntil && performance.now() < extendsUntil) scope.stopAfter(timeoutMs)
      if (typeof progress === 'string') output.append(progress)
      emit({
        type: 'tool-update',
        ...at,
        progress: typeof progress === 'string' ? progress : (toJson(progress) ?? null),
      })
    },
  }

  scope.stopAfter(timeoutMs)
  const outcome = await execute(call, ctx, scope, output)
  const notes = await closeWithNotes(scope)
  return {
    ...outcome,
    content: notes.reduce(withNote, outcome.content),
    ...(views.length > 0 && { views: [...views] }),
  }
}

/** Runs a tool outside any turn, as a compensation does. */
export async function invokeAlone(tool: Tool, args: unknown, options: AloneOptions): Promise<Outcome> {
  const {
    parent,
    callId,
    key,
    context,
    worktree,
    sessionId,
    graceMs,
    toolTimeoutMs = DEFAULT_TOOL_TIMEOUT_MS,
  } = options
  const scope = new Scope({ parent, graceMs })
  try {
    // A tool that delegates leaves its limits to its agent, which takes no part here.
    const timeoutMs = tool.delegates ? undefined : declared(tool.timeoutMs, args)
    const call = { callId, name: tool.name, messageId: '', partId: key, scope, args, timeoutMs }
    const place = { emit() {}, context, worktree, sessionId, toolTimeoutMs }
    return await invoke({ ...call, tool: { ...tool, delegates: undefined } }, place)
  } catch (error) {
    return failed(messageOf(error))
  } finally {
    await scope.close()
  }
}

async function execute(
  { tool, args }: Invocation,
  ctx: ToolContext,
  scope: Scope,
  output: CappedOutput,
): Promise<Outcome> {
  try {
    const running = runIn(scope, async () => tool.execute(args, ctx))
    const result = await (tool.delegates ? running : withinGrace(scope, running))
    if (result === GAVE_UP) return cutOff('abandoned', scope, output)
    if (waitingInside.has(scope)) return waiting('alongside')
    const outcome = fromResult(result)
    if (unfinished.has(scope)) {
      output.append(contentText(outcome.content))
      return cutOff('aborted', scope, output)
    }
    if (!timedOut(scope)) return outcome
    return { ...outcome, status: 'failed', content: withNote(outcome.content, `[The call ${whyStopped(scope)}.]`) }
  } catch (error) {
    if (error instanceof OutOfReachError) return outOfReach(error.message, output.toString())
    // The signal decides, not the error: libraries report an abort in all sorts of ways.
    if (scope.forced) return cutOff('aborted', scope, output)
    return { status: 'failed', content: capContent(withNote(output.toString(), messageOf(error))) }
  }
}

function timedOut(scope: Scope): boolean {
  return scope.stopped?.cause.source === 'timeout'
}

function cutOff(status: 'aborted' | 'abandoned', scope: Scope, output: CappedOutput): Outcome {
  const { content } = interrupted(whyStopped(scope), output.toString(), status)
  if (!timedOut(scope)) return { status, content }
  return { status: status === 'aborted' ? 'failed' : status, content, timedOut: true }
}
