import { beginsTurn, callsIn, type Message, reportStop, textOf } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'
import { type Output, style } from '../terminal/index.ts'
import { promptLine } from './prompts.ts'
import { stopLines } from './stop.ts'
import { count, oneLine } from './words.ts'

const TURNS = 3
const PAGE = 100
/** How much is shown of the last reply, and of those before it. */
const LAST_REPLY = { lines: 100, length: 10_000 }
const EARLIER_REPLY = { lines: 8, length: 600 }

export const BREAKER_IS_OPEN = 'The breaker is open: every call but a read needs approval.'

/** The end of a conversation, with one more turn than a recap shows if there is one. */
export async function readForRecap(session: Session): Promise<Message[]> {
  const messages: Message[] = []
  for (;;) {
    const page = await session.messages({ limit: PAGE, before: messages[0]?.id })
    messages.unshift(...page)
    if (page.length < PAGE || messages.filter(beginsTurn).length > TURNS) return messages
  }
}

/** Shows the last turns of a conversation with their replies, and the account of a stop that ended the very last. */
export function printRecap(output: Output, messages: Message[]): void {
  const starts = messages.flatMap((message, index) => (beginsTurn(message) ? [index] : []))
  const turns = starts.slice(-TURNS).map((start, index, shown) => messages.slice(start, shown[index + 1]))
  const last = turns.at(-1) ?? []
  const outcome = last[0]?.outcome
  if (starts.length > TURNS) output.print(style('dim', '… earlier turns'))
  for (const turn of turns) printTurn(output, turn, turn === last ? LAST_REPLY : EARLIER_REPLY)
  output.gap()
  if (outcome?.status === 'stopped' || outcome?.status === 'aborted')
    output.printClipped(stopLines(reportStop(last, outcome)))
  if (outcome?.error) output.printClipped([style('red', `✗ ${oneLine(outcome.error.message)}`)])
}

function printTurn(output: Output, [prompt, ...rest]: Message[], limit: typeof LAST_REPLY): void {
  const calls = callsIn(rest).length
  output.gap()
  output.printClipped([
    `${style('cyan', '›')} ${style('bold', promptLine(prompt as Message))}`,
    ...(calls > 0 ? [style('dim', `  (${count(calls, 'call')})`)] : []),
  ])
  const reply = rest.flatMap((message) => (message.role === 'assistant' && textOf(message).trim()) || []).at(-1)
  if (!reply) return
  const shown = reply.slice(0, limit.length).split('\n', limit.lines).join('\n')
  output.gap()
  output.prose(shown)
  output.endProse()
  if (shown.length < reply.length) output.print(style('dim', '… the reply goes on'))
}
