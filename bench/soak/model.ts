// The scripted model of every soak session. It checks each request, and writes the summaries.
import { deepEqual, ok } from 'node:assert/strict'
import { type ScriptedModel, type ScriptedReply, type ScriptedRequest, scriptedModel } from 'belay-agent/testing'

export type Call = NonNullable<ScriptedReply['calls']>[number]

/** An error in a model would only fail the run, so it goes to `fail`. */
export function checkingModel(
  reply: () => ScriptedReply | Promise<ScriptedReply>,
  fail: (error: unknown) => void,
): ScriptedModel {
  return scriptedModel(async (request) => {
    try {
      assertValid(request)
      return request.tools?.length ? await reply() : 'A summary of the work so far.'
    } catch (error) {
      fail(error)
      return 'Failed.'
    }
  })
}

/** What every provider demands of a request. */
function assertValid({ prompt }: ScriptedRequest): void {
  ok(prompt.at(-1)?.role !== 'assistant', 'A request ends on a reply.')
  for (const [index, { role, content }] of prompt.entries()) {
    ok(content.length > 0, 'A request has an empty message.')
    ok(role !== 'tool' || prompt[index - 1]?.role === 'assistant', 'A request has results without their calls.')
    if (role !== 'assistant') continue
    const next = prompt[index + 1]
    const calls = content.flatMap((part) => (part.type === 'tool-call' ? part.toolCallId : []))
    const results = next?.role === 'tool' ? next.content.map((part) => 'toolCallId' in part && part.toolCallId) : []
    deepEqual(results, calls, 'A request does not answer each call once, in order.')
  }
}
