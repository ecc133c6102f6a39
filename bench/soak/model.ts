// The scripted model of every soak session. It checks each request, and writes the summaries.
import { deepEqual, ok } from 'node:assert/strict'
import { type ScriptedModel, type ScriptedReply, type ScriptedRequest, scriptedModel } from 'belay-agent/testing'

export type Call = NonNullable<ScriptedReply['calls']>[number]

export class CheckingModel {
  readonly model: ScriptedModel
  /** The parts of the last request. */
  #last: string[] = []

  /** An error in a model would only fail the run, so it goes to `fail`. */
  constructor(reply: () => ScriptedReply | Promise<ScriptedReply>, fail: (error: unknown) => void) {
    this.model = scriptedModel(async (request) => {
      try {
        assertValid(request)
        if (!request.tools?.length) {
          this.expectNewHistory()
          return 'A summary of the work so far.'
        }
        this.#assertContinues(request)
        return await reply()
      } catch (error) {
        fail(error)
        return 'Failed.'
      }
    })
  }

  /** The next request need not begin with the last, as after an undo or a summary. */
  expectNewHistory(): void {
    this.#last = []
  }

  /** This also shows that a turn sends the same history whether it loads all messages or only some. */
  #assertContinues({ prompt }: ScriptedRequest): void {
    const parts = prompt.flatMap(({ role, content }) => [content].flat().map((part) => JSON.stringify([role, part])))
    const at = this.#last.findIndex((part, index) => part !== parts[index])
    ok(at < 0, `A request does not begin with the last one: ${this.#last[at]} has become ${parts[at]}`)
    this.#last = parts
  }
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
