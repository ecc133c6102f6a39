import {
  beginsTurn,
  effectsIn,
  foldEvent,
  indexOfMessage,
  type Message,
  newId,
  patchesIn,
  pathsOf,
} from '../messages/index.ts'
import type { SessionRecord } from '../record/index.ts'
import { closeSteps, newRecord, sessionExists } from '../record/index.ts'
import {
  addRelative,
  afterFinalizing,
  asTold,
  undoneUntold,
  withFreshSummaries,
  withPendingMarks,
  withStates,
  withStatesOf,
} from '../undo/index.ts'
import type { Services } from './services.ts'

export interface ForkOptions {
  /** The prompt before which, or the reply after which, the copy ends. By default it has every message. */
  messageId?: string
  /** The id of the new session. */
  id?: string
}

/** Stores a fork of a session, and returns its id. */
export async function forkSession(
  { store, undoFor }: Services,
  original: SessionRecord,
  { messageId, id = newId('ses') }: ForkOptions,
): Promise<string> {
  const { info, permissions, relatives = [] } = original
  const { title, worktree, home, workspace, metadata } = info
  const forkedFrom = { sessionId: info.id, ...(messageId !== undefined && { messageId }) }
  const fresh = newRecord({ id, title, worktree, home, workspace, forkedFrom, metadata })
  // Sharing the snapshots with a session that exists would replace its own.
  if (await store.get(id)) throw sessionExists(id)
  const all = await store.messages(info.id)
  const copied = forkedMessages(
    (messageId === undefined ? afterFinalizing : withPendingMarks)(all, original),
    messageId,
  )
  const sharesPatches = patchesIn(copied).some((patch) => pathsOf(patch).length > 0)
  const snapshot = sharesPatches ? undoFor(info).tracker : undefined
  const effects = effectsIn(copied).filter(({ undo }) => undo)
  const isRelative = sharesPatches || effects.length > 0
  const family = [...relatives, info.id]

  await snapshot?.share(id)
  // A fork of the whole conversation has its notice already.
  const undoneToTell = messageId === undefined ? [] : undoneUntold(copied, all, original)
  const record: SessionRecord = {
    ...fresh,
    permissions,
    ...(isRelative && { relatives: family }),
    ...(undoneToTell.length > 0 && { undoneToTell }),
  }
  const told = messageId === undefined ? asTold(original.effects, effects) : {}
  await store.create(withStatesOf(withStates(record, told), original), await withFreshSummaries(all, copied, snapshot))
  if (isRelative) await addRelative(store, family, id)
  // This comes last, so that a compensation that ends meanwhile reaches the fork one way or the other.
  const latest = effects.length > 0 ? ((await store.get(info.id)) ?? original) : undefined
  if (latest) await store.update(id, (fork) => ({ record: withStatesOf(fork, latest) }))
  return id
}

/** What a fork begins with: the messages before a prompt, or up to and including a reply. */
function forkedMessages(all: readonly Message[], messageId: string | undefined): Message[] {
  const index = messageId === undefined ? all.length : indexOfMessage(all, messageId)
  const messages = all.slice(0, all[index]?.role === 'user' ? index : afterReply(all, index))
  // The step that is running stays with the original.
  const cut = { runId: '', reason: 'the conversation was forked while it ran', hasStarted: () => true }
  for (const body of closeSteps(messages, cut)) foldEvent(messages, { ...body, runId: cut.runId })
  return messages
}

/** A reply that holds the staying calls of undone turns keeps the notice after it, which tells the model of them. */
function afterReply(all: readonly Message[], index: number): number {
  const next = all[index + 1]
  const isNotice = next?.role === 'user' && !next.steered && !beginsTurn(next)
  const holdsStaying = effectsIn(all.slice(index, index + 1)).some(({ calls }) => calls.length === 0)
  return index + (isNotice && holdsStaying ? 2 : 1)
}
