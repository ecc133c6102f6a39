import { promptText } from '../../messages/index.ts'
import type { Conversation } from '../conversation.ts'
import { notSent } from '../render/prompts.ts'
import { BREAKER_IS_OPEN } from '../render/recap.ts'
import { pendingUndo } from '../render/undo.ts'
import { historyOf } from '../undo.ts'

/** Where there is no chat to recap a session or take prompts back, standard error tells of what it holds over. */
export async function warnOfLeftovers(conversation: Conversation): Promise<void> {
  const state = await conversation.session?.state()
  const told = state?.waiting.map(({ input }) => promptText(input)) ?? []
  const tell = (prompts: string[]): void => prompts.forEach((prompt) => void console.error(notSent(prompt)))
  tell(told)
  conversation.on('unsent', (prompts) => tell(prompts.filter((prompt) => !told.includes(prompt))))
  if (conversation.session && state?.info.revert) {
    const { undone } = await historyOf(conversation.session)
    console.error(`${pendingUndo(undone.length)} A new prompt makes it final.`)
  }
  if (state?.permissions.breakerOpen) console.error(`${BREAKER_IS_OPEN} --permission-mode or --yes closes it.`)
}
