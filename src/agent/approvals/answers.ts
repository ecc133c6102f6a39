import type { AnsweredStep, CallAnswer, Message } from '../../messages/index.ts'
import { BelayError, checkAnswer, checkResult, invalidAnswer, waitingCalls } from '../../messages/index.ts'
import type { RunOptions } from '../options.ts'

/** Joins the answers that came on the last step of a history with the `given` ones, and takes them off that step. */
export function takeAnswers(
  history: AnsweredStep[],
  given: RunOptions['answers'],
): { history: Message[]; answers: RunOptions['answers'] } {
  const last = history.at(-1)
  if (!last?.answers) return { history, answers: given }
  const { answers, ...step } = last
  return { history: history.with(-1, step), answers: { ...answers, ...given } }
}

/** Checks the answers that a run is started with against the calls that wait in its history. */
export function checkAnswers(
  answers: NonNullable<RunOptions['answers']>,
  messages: readonly Message[],
): Map<string, CallAnswer> {
  if (typeof answers !== 'object' || !answers || Array.isArray(answers))
    throw invalidAnswer("answers must be an object by request id, such as { [requestId]: 'allow' }.")
  const waiting = waitingCalls(messages)
  const checked = Object.entries(answers).map(([id, given]): [string, CallAnswer] => {
    const { waitsFor } = waiting.find(({ requestId }) => requestId === id) ?? {}
    if (!waitsFor)
      throw new BelayError('request-not-found', `No call at the end of the conversation waits for the request ${id}.`)
    const isResult = typeof given === 'object' && given !== null && 'result' in given
    if (isResult !== (waitsFor === 'result')) throw invalidAnswer(`The request ${id} is for a ${waitsFor}.`)
    return [id, isResult ? { result: checkResult(given.result) } : checkAnswer(given)]
  })
  return new Map(checked)
}
