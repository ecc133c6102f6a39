// Goes on with a session's last turn for a chat front end, which posts all of its answers at once and reads one reply.
import { Feed, finishReasonOf, type Run, type RunResult } from '../agent/index.ts'
import type { Reply } from '../integrations/index.ts'
import {
  BelayError,
  BusyError,
  beginsTurn,
  type CallAnswer,
  type EventOf,
  isWaitingStep,
  type Message,
  type RunEvent,
  toBelayError,
  usageOfTurn,
} from '../messages/index.ts'
import type { Session } from '../session/index.ts'
import type { Slots } from './slots.ts'

const PAGE = 50

/** The prompt of the last turn and all that follows it. */
export async function lastTurn(session: Session): Promise<Message[]> {
  let messages: Message[] = []
  for (;;) {
    const page = await session.messages({ limit: PAGE, before: messages[0]?.id })
    const start = page.findLastIndex(beginsTurn)
    messages = [...page.slice(Math.max(start, 0)), ...messages]
    if (start >= 0 || page.length < PAGE) return messages
  }
}

export interface Continuing {
  session: Session
  runs: Slots
  turn: Message[]
  /** By request id, in call order. */
  answers: Record<string, CallAnswer>
  /** The events that the front end gets first. */
  missed?: RunEvent[]
}

/** Without answers it changes nothing, and only reports how the turn stands. Rejects if the first answer is refused. */
export async function continueTurn(continuing: Continuing): Promise<Reply> {
  const { session, turn, missed = [] } = continuing
  // The last call is answered first. It is then held behind the first, whose answer lets all of them start together.
  const [first, ...rest] = Object.entries(continuing.answers).reverse()
  const run = first && (await give(continuing, first))
  const [runId, messageId] = [run?.id ?? '', turn[0]?.id ?? '']
  const feed = new Feed()
  for (const event of [{ type: 'run-start', runId, messageId } as const, ...missed]) feed.push(event)
  const events = { [Symbol.asyncIterator]: () => feed.read() }
  if (run) return { ...events, result: relay(continuing, run, rest, feed) }

  const waits = isWaitingStep(turn.at(-1)) && (await session.status()).type === 'waiting'
  const outcome = turn[0]?.outcome ?? (waits ? ({ status: 'waiting' } as const) : undefined)
  if (!outcome) throw new BusyError(session.id)
  const usage = usageOfTurn(turn, messageId)
  feed.push({ type: 'finish', runId, messageId, usage, ...outcome, ...finishReasonOf(turn, messageId) })
  return { ...events, result: Promise.resolve({ messages: turn }) }
}

/** Each answer resumes the turn until it waits again. This goes on whether or not anyone reads the feed. */
async function relay(
  continuing: Continuing,
  run: Run,
  answers: [string, CallAnswer][],
  feed: Feed,
): Promise<RunResult> {
  let finish: EventOf<'finish'> | undefined
  for await (const event of run) {
    if (event.type === 'finish') finish = event
    else if (event.type !== 'run-start') feed.push(event)
  }
  const result = await run.result
  const [next, ...rest] = answers.filter(([id]) => result.waiting?.some(({ requestId }) => requestId === id))
  try {
    if (next) return relay(continuing, await give(continuing, next), rest, feed)
  } catch (thrown) {
    const { code, message } = toBelayError(thrown, 'run-failed')
    finish &&= { ...finish, error: { code, message } }
  }
  if (finish) feed.push(finish)
  return result
}

async function give({ session, runs }: Continuing, [requestId, answer]: [string, CallAnswer]): Promise<Run> {
  try {
    return await runs.during(session.id, () =>
      'result' in answer
        ? session.replyResult(requestId, answer.result, { messages: 'turn' })
        : session.replyPermission(requestId, { ...answer, messages: 'turn' }),
    )
  } catch (error) {
    // It was open a moment ago, so another request has just answered it.
    throw error instanceof BelayError && error.code === 'request-not-found' ? new BusyError(session.id) : error
  }
}
