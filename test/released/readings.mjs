// The fixture's script reads with the released code, and the tests read in the same way with today's.

/** What a store holds of a session. Reading it does not recover a crashed session. */
export async function readStored(store, id) {
  const { info, waiting, log } = await store.get(id)
  return { info, waiting, messages: await store.messages(id), events: await store.events(id, log.after) }
}

/** What an idle session shows to its user. `events` are the stored ones, which it replays. */
export async function readShown(session, events) {
  const messages = await session.messages()
  const turns = []
  for (const { id: messageId } of messages.filter(({ role }) => role === 'user')) {
    turns.push({ messageId, diff: await session.diff(messageId), preview: await session.previewRevert({ messageId }) })
  }
  const replayed = []
  for await (const event of session.events(events[0] && { after: events[0].id })) {
    // The session's state follows the last stored event.
    if (event.type === 'session.updated') break
    replayed.push(event)
  }
  return { state: await session.state(), messages, diff: await session.diff(), turns, replayed }
}
