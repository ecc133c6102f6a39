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

/** Whether a pending undo begins before the loaded messages. Until that is loaded, they cannot be shown as undone. */
export function undoBeginsEarlier({ info, messages, cursor, status }: Live): boolean {
  if (cursor === undefined || status !== 'idle') return false
  return [info?.revert, info?.revert?.files].some(
    (point) => point && !messages.some(({ id }) => id === point.messageId),
  )
}
