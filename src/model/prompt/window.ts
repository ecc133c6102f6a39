import { compactionOf, type Message } from '../../messages/index.ts'

/** The messages that the model sees: after a compaction, its summary in place of what it covers. */
export function inWindow(messages: readonly Message[]): readonly Message[] {
  const index = messages.findLastIndex(compactionOf)
  const message = messages[index]
  const compaction = message && compactionOf(message)
  if (!compaction) return messages
  const text = `The earlier part of this conversation was summarised to save space:\n\n${compaction.summary}`
  const summary: Message = {
    ...message,
    role: 'user',
    parts: [{ id: compaction.id, type: 'text', text, synthetic: true }],
  }
  const kept = new Set(compaction.kept)
  return [summary, ...messages.filter(({ id }, at) => at > index || kept.has(id))]
}
