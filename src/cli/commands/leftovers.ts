import { promptText } from '../../messages/index.ts'
import type { Conversation } from '../conversation/conversation.ts'
import { pendingUndo } from '../history/advice.ts'
import { historyOf } from '../history/turns.ts'
import { notSent } from '../render/prompts.ts'
import { BREAKER_IS_OPEN } from '../render/recap.ts'

/** Reports a session's unsent prompts, pending undo and open breaker on standard error, for commands with no chat. */
export async function warnOfLeftovers(conversation: Conversation): Promise<void> {
  const state = await conversation.session?.state()
  const reported = state?.waiting.map(({ input }) => promptText(input)) ?? []
  const report = (prompts: string[]): void => prompts.forEach((prompt) => void console.error(notSent(prompt)))
  report(reported)
  conversation.on('unsent', (prompts) => report(prompts.filter((prompt) => !reported.includes(prompt))))
  if (conversation.session && state?.info.revert) {
    const { undone } = await historyOf(conversation.session)
    console.error(`${pendingUndo(undone.length)} A new prompt makes it final.`)
  }
  if (state?.permissions.breakerOpen) console.error(`${BREAKER_IS_OPEN} --permission-mode or --yes closes it.`)
}
