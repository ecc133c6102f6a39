// The program that runs one call of an isolated tool.
import { writeFileSync } from 'node:fs'
import { closeWithNotes, fromResult, type Tool, type ToolContext, toJson, withNote } from '../../executor/index.ts'
import { BelayError, messageOf } from '../../messages/index.ts'
import { MAX_TIMER_MS, runIn, Scope } from '../../scope/index.ts'
import type { ChildReply, IsolatedCall } from './isolate.ts'

const UPDATES_FD = 4

process.once('message', async (call: IsolatedCall) => {
  const scope = new Scope({ graceMs: call.graceMs })
  // A tool in a busy loop keeps this handler from running, and is ended by SIGKILL.
  process.on('SIGTERM', () => scope.stop('force', { source: 'parent' }))
  // Keeps the process alive for a tool that waits on nothing but its signal.
  setInterval(() => {}, MAX_TIMER_MS)
  const crashed = new Promise<never>((_, reject) => process.on('uncaughtException', reject))

  const answer = await Promise.race([execute(call, scope), crashed]).catch(
    (error: unknown): ChildReply => ({ type: 'error', message: messageOf(error) }),
  )
  const notes = await closeWithNotes(scope)
  if (answer.type === 'result') answer.result.content = notes.reduce(withNote, answer.result.content)
  else answer.message = [answer.message, ...notes].join('\n')
  process.send?.(answer, () => process.exit())
})

async function execute(call: IsolatedCall, scope: Scope): Promise<ChildReply> {
  const { default: tool }: { default: Tool } = await import(call.url)
  scope.signal.throwIfAborted()
  const returned = await runIn(scope, () => tool.execute(call.args, contextOf(call, scope)))
  const { status, content, details, terminate } = fromResult(returned)
  return { type: 'result', result: { content, details, terminate, isError: status === 'failed' } }
}

function contextOf({ callId, key, worktree, sessionId, context }: IsolatedCall, scope: Scope): ToolContext {
  return {
    callId,
    key,
    worktree,
    sessionId,
    signal: scope.signal,
    defer: (cleanup) => scope.defer(cleanup),
    // A blocking write: in a busy loop, messages would pile up unsent.
    update: (progress) => writeFileSync(UPDATES_FD, `${JSON.stringify(toJson(progress) ?? null)}\t\n`),
    get context(): unknown {
      if ('value' in context) return context.value
      const message = `The run's context cannot be copied to an isolated tool (${context.problem}). Use plain data.`
      throw new BelayError('isolate-failed', message)
    },
  }
}
