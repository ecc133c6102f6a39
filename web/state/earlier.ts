import { beginsTurn, type Client, type Message } from '../belay.ts'
import type { Live } from './live.ts'

/** How many messages the page shows at first, and adds at a time. */
export const PAGE_MESSAGES = 60

/** At least `count` messages from before `cursor`, if there are so many. They are whole turns. */
export async function fetchEarlier(
  client: Client,
  sessionId: string,
  cursor: string | undefined,
  count: number,
): Promise<Pick<Live, 'messages' | 'cursor'>> {
  let messages: Message[] = []
  while (cursor !== undefined) {
    const page = await client.messagePage(sessionId, { limit: Math.min(2 * count, 1_000), cursor })
    messages = [...page.messages, ...messages]
    cursor = page.cursor
    const start = messages.findLastIndex((message, at) => messages.length - at >= count && beginsTurn(message))
    if (cursor !== undefined && start >= 0) return { messages: messages.slice(start), cursor: messages[start]?.id }
  }
  return { messages, cursor }
}

/** Whether a point of a pending undo lies before the loaded messages. */
export function isEarlier({ messages, cursor, status }: Live, point: { messageId: string } | undefined): boolean {
  // As the next prompt makes an undo final, its messages go a moment before its mark does.
  if (!point || cursor === undefined || status !== 'idle') return false
  return !messages.some(({ id }) => id === point.messageId)
}

/** Whether a pending undo has two boundaries, and one of them must be loaded to tell which comes first. */
export function needsBoundary(live: Live): boolean {
  return isEarlier(live, live.info?.revert) && isEarlier(live, live.info?.revert?.files)
}
