// A long conversation without a worktree: quick turns with faults in the model, the tools and the store.
import { deepEqual, ok } from 'node:assert/strict'
import { Conversation } from '../conversation.ts'
import { Episode } from '../episode.ts'
import { ChatAgent } from './chat-agent.ts'

export class Chat extends Episode {
  readonly #script = new ChatAgent(this.random, this.fail)
  /** The prompts that the conversation should hold. */
  #prompts: string[] = []

  async play(): Promise<void> {
    const { rig, random } = this
    let conversation = this.keep(new Conversation(this, await rig.runtime.createSession(), this.#script))
    for (let left = random.pick([10, 10, 30, 80]); left > 0; left--) {
      random.startAfresh()
      await this.#turn(conversation)
      if (random.percent(2)) await conversation.compact()
      if (random.percent(2)) conversation = await this.#moveToFork(conversation)
      if (random.percent(5)) await this.#undo(conversation)
      await conversation.readers.check()
      this.throwKeptError()
    }
  }

  async #turn(conversation: Conversation): Promise<void> {
    const flaky = this.random.percent(2)
    this.log(flaky ? 'prompt, while writes fail' : 'prompt')
    const { messageId, stored, calls, result } = await conversation.takeTurn({ stops: 60, callMs: 4, flaky })
    if (result.error?.code === 'store-failed') this.rig.count('turns: failed, on a fault of the store')
    for (let left = this.#script.check(calls); left > 0; left--) this.rig.count('processes: spawned by a tool')
    this.#prompts.push(messageId)
    const prompts = stored.filter(({ parts }) => parts.some((part) => part.type === 'text' && part.text === 'Work'))
    deepEqual(
      prompts.map(({ id }) => id),
      this.#prompts,
      'The conversation has other turns than those that were kept.',
    )
  }

  async #undo({ session }: Conversation): Promise<void> {
    const { rig, random } = this
    const [messageId] = this.#prompts.slice(-1 - random.below(6))
    if (!messageId) return
    this.log(`undo from turn ${this.#prompts.indexOf(messageId) + 1}`)
    await session.revert({ messageId })
    rig.count('undos: of a chat')
    if (random.percent(50)) {
      this.log('redo')
      ok(!(await session.unrevert()).revert, 'A redo left the undo pending.')
      rig.count('redos: of a chat')
    } else this.#prompts = this.#prompts.slice(0, this.#prompts.indexOf(messageId))
  }

  async #moveToFork(original: Conversation): Promise<Conversation> {
    const at = this.random.below(this.#prompts.length + 1)
    this.log(`fork with ${at} turns, and delete the original`)
    const fork = this.keep(await original.fork(this.#prompts[at]))
    this.#prompts = this.#prompts.slice(0, at)
    this.#script.checker.expectNewHistory()
    await this.delete(original)
    return fork
  }
}
