// Passes a request on to the next model when one cannot answer.
import { addUsage, BelayError, type Emit, NO_USAGE } from '../../messages/index.ts'
import { type LanguageModel, labelOf, type ModelRequest, prefixOf, type Reply } from '../../model/index.ts'
import type { AskModel } from '../ask-model.ts'
import type { Settings } from '../options.ts'

type Into = Parameters<AskModel>[1]
type FailedReply = Extract<Reply, { end: 'failed' }>

/** These come of what was asked, and not of a model that is out of service. */
const FAULTS_OF_THE_REQUEST = new Set(['context-overflow', 'model-rejected', 'reply-too-long'])

/**
 * Wraps the `askModel` of one run. A model that has failed goes to the end of the line for the rest of the run, so that
 * later steps do not wait through its retries again. `tell` reaches the user even from a summary's request.
 */
export function withFallbacks(
  askModel: AskModel,
  { model: own, fallbackModels = [] }: Pick<Settings<unknown>, 'model' | 'fallbackModels'>,
  tell: Emit,
): AskModel {
  if (fallbackModels.length === 0) return askModel
  // Two of the agent's models can share a name, as in two regions. `prepareStep` may make its model anew for each step.
  const keyOf = (model: LanguageModel): unknown =>
    model === own || fallbackModels.includes(model) ? model : labelOf(model)
  /** The latest failure last. */
  let failed: unknown[] = []

  return async (wanted, into) => {
    const line = [...new Set([wanted.model, ...fallbackModels])]
    line.sort((a, b) => failed.indexOf(keyOf(a)) - failed.indexOf(keyOf(b)))
    const failures: string[] = []
    let usage = NO_USAGE
    for (let model = line.shift() ?? wanted.model; ; ) {
      const request = model === wanted.model ? wanted : { ...wanted, model }
      markStep(request, into)
      const reply = await askModel(request, into)
      usage = addUsage(usage, reply.usage)
      failed = failed.filter((key) => key !== keyOf(model))
      if (reply.end !== 'failed') return { ...reply, usage }

      const next = line.shift()
      if (!next || into.scope.stopped || FAULTS_OF_THE_REQUEST.has(reply.error.code))
        return { ...reply, usage, error: withEarlier(reply.error, failures) }
      failed.push(keyOf(model))
      const failure = `${labelOf(model)} failed (${reply.error.code})`
      failures.push(failure)
      discard(reply, into)
      tell({ type: 'notice', code: 'model-fallback', message: `The model ${failure}, so ${labelOf(next)} takes over.` })
      model = next
    }
  }
}

/** A step's prefix must name the model that answers, or its reasoning would later be sent to another. */
function markStep(request: ModelRequest, { messages, messageId, emit }: Into): void {
  const start = messages.at(-1)?.parts[0]
  if (start?.type !== 'step-start') return
  const prefix = prefixOf(request, messages)
  if (prefix !== start.prefix) emit({ type: 'part', messageId, part: { ...start, prefix } })
}

/** Every front end already takes a reply back on `retry`. */
function discard({ error, lastAttempt }: FailedReply, { messageId, emit }: Into): void {
  const { attempt = 1, message = error.message, discarded = [] } = lastAttempt ?? {}
  emit({ type: 'retry', messageId, attempt, delayMs: 0, message, discarded })
}

function withEarlier(error: BelayError, failures: string[]): BelayError {
  if (failures.length === 0) return error
  return new BelayError(error.code, `${error.message} Before it, ${failures.join(', and ')}.`, { cause: error.cause })
}
