import { compactionOf, type Message } from '../messages/index.ts'
import type { Lease } from './lease.ts'
import { MessageReader } from './message-reader.ts'

/**
 * Loads the messages that the model will be sent: the latest summary, those that it keeps, and all after it. The turns
 * that may still be added to are loaded whole as well. The rest is left out, so there may be gaps.
 */
export async function loadWindow(lease: Lease): Promise<Message[]> {
  const { lastSummary, turn, followUps = {} } = lease.record
  const reader = new MessageReader(lease.store, lease.sessionId)
  let recent = lastSummary === undefined ? [] : await reader.from(lastSummary)
  const summary = recent.map(compactionOf).findLast(Boolean)
  if (!summary) return loadAll(lease, reader)

  const kept = new Set(summary.kept)
  const apart = new Map<string, Message>()
  for (const { messageId } of [...Object.values(followUps), ...(turn ? [turn] : [])]) {
    if (apart.has(messageId)) continue
    const whole = await reader.turn(messageId)
    const loaded = new Set(recent.map(({ id }) => id))
    if (!whole[0] || loaded.has(whole[0].id)) continue
    // Where the model sees a part of the turn, only loading all from its start keeps the order right.
    if (whole.some(({ id }) => loaded.has(id) || kept.has(id))) recent = await reader.from(whole[0].id)
    else for (const message of whole) apart.set(message.id, message)
  }
  for (const { id } of recent) {
    kept.delete(id)
    apart.delete(id)
  }
  return [...apart.values(), ...(await reader.byIds([...kept])), ...recent]
}

/** It also mends the record's hint, which a fork, an undo or an older format may have left out of date. */
async function loadAll(lease: Lease, reader: MessageReader): Promise<Message[]> {
  const all = await reader.all()
  const lastSummary = all.findLast(compactionOf)?.id
  if (lastSummary !== lease.record.lastSummary) lease.edit((record) => ({ ...record, lastSummary }))
  return all
}
