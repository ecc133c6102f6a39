// What createRuntime assembles, put together by hand through Agent's ports.
import { Agent } from 'belay-agent'
import {
  AbortRegistry,
  AbortRunnerObserver,
  EventHub,
  MemoryStore,
  SessionRunnerLifecycle,
  SessionRunnerManager,
  SessionStatusManager,
  StatusRunnerObserver,
} from 'belay-agent/session'
import { scriptedModel } from 'belay-agent/testing'

// Build these once, and share them between all sessions.
const hub = new EventHub()
const statuses = new SessionStatusManager()
const aborts = new AbortRegistry()
const store = new MemoryStore()
const runners = new SessionRunnerManager({
  lifecycle: new SessionRunnerLifecycle([
    new AbortRunnerObserver(aborts),
    new StatusRunnerObserver({ statuses, eventPublisher: hub }),
  ]),
  // Well above the agent's graceMs: after that, a run still has to store its end.
  giveUpMs: 30_000,
})

const model = scriptedModel([{ text: ['Once upon'], hold: true }, 'The end.'])
const agent = new Agent({ model, ports: { eventPublishers: [hub], statusTracker: statuses, store } })
const sessionId = 'story'

hub.subscribeCallback({ types: ['session.status'], callback: ({ event }) => console.log(event.status.type) })
// Anything that knows the session's id can stop it.
const unsubscribe = hub.subscribeCallback({ types: ['text-delta'], callback: () => aborts.get(sessionId)?.abort() })

for (const prompt of ['Tell a story', 'Finish it']) {
  const result = await runners.ensureRunning(sessionId, {
    work: (signal) => agent.run(prompt, { sessionId, signal }).result,
  })
  console.log(`${result.status}: ${result.text}`)
  unsubscribe()
}
console.log(`${(await store.messages(sessionId)).length} messages are stored`)
