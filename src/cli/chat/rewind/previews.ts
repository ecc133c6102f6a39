import { BelayError } from '../../../messages/index.ts'
import type { Conversation } from '../../conversation/conversation.ts'
import { howToFinishInChat, withAdvice } from '../../history/advice.ts'
import type { UndoFlags } from '../../history/flags.ts'
import { planUndo } from '../../history/plan.ts'
import { reportLines } from '../../history/report-lines.ts'
import type { Question } from '../history/undo.ts'

/** Remembers the preview of each undo that has been looked at, so that the one that is carried out is the one that was shown. */
export class Previews {
  readonly #conversation: Conversation
  readonly #known = new Map<string, Question>()

  constructor(conversation: Conversation) {
    this.#conversation = conversation
  }

  async of(flags: UndoFlags): Promise<Question> {
    const key = JSON.stringify(flags)
    const question = this.#known.get(key) ?? (await this.#ask(flags))
    // Of two that were asked for at once, the first may be on the screen already.
    if (!this.#known.has(key)) this.#known.set(key, question)
    return this.#known.get(key) ?? question
  }

  async lines(flags: UndoFlags): Promise<string[]> {
    const { plan, preview } = await this.of(flags)
    return reportLines(plan, preview, 'picker', '/')
  }

  forget(): void {
    this.#known.clear()
  }

  async #ask(flags: UndoFlags): Promise<Question> {
    const folder = this.#conversation.worktree
    const question = await this.#conversation.current.withSession(async (session, runtime) => {
      try {
        const plan = await planUndo(session, runtime, 'undo', { ...flags, folder })
        return plan && { plan, preview: await plan.preview() }
      } catch (error) {
        throw await withAdvice(error, session, howToFinishInChat)
      }
    })
    if (!question) throw new BelayError('message-not-found', 'There is nothing to undo.')
    return question
  }
}
