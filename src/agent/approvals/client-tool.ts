import type { Tool, Wrapper } from '../../executor/index.ts'
import { defineTool, failed, toJson, waiting } from '../../executor/index.ts'
import { BelayError, newId } from '../../messages/index.ts'
import type { ParentRun } from '../delegation/parent.ts'

const CANNOT_WAIT =
  'This tool gets its result from the client, which a run that was started by hand inside a tool cannot wait for. Use agentTool.'

/**
 * Declares a tool whose result comes from the client, such as a form in a page. Its turn waits like one with a durable
 * approval, until `session.replyResult` gives the result.
 *
 * @example
 * const askUser = clientTool({ name: 'ask_user', description: 'Asks the user', parameters, readOnly: true })
 */
export function clientTool<Args = Record<string, unknown>, Context = unknown>(
  tool: Omit<Tool<Args, Context>, 'execute'>,
): Tool<Args, Context> {
  const execute = (): never => {
    throw new BelayError(
      'invalid-tool',
      `The result of ${tool.name} comes from the client, so it cannot be executed here.`,
    )
  }
  return defineTool({ ...tool, onClient: true, execute })
}

/** The pipeline stage that asks the client for a call's result. Once that is there, the call passes the rest like any other. */
export function clientResults({ questions, canWait, emit }: ParentRun): Wrapper {
  return (call, next) => {
    const { tool, part, callId, name, args } = call
    if (!tool.onClient) return next()
    if (!canWait) return Promise.resolve(failed(CANNOT_WAIT))
    const requestId = part.resultRequest ?? newId('req')
    if (!part.resultRequest)
      questions.ask(call, { requestId, callId, name, args: toJson(args), waitsFor: 'result' }, emit)
    const answer = questions.answerTo(requestId)
    if (!answer || !('result' in answer)) return Promise.resolve(waiting('alongside'))
    questions.take(requestId)
    return next({
      ...call,
      tool: { ...tool, execute: () => tool.fromClient?.(answer.result, args, callId) ?? answer.result },
    })
  }
}
