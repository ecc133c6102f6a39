import {
  type AgentEvent,
  applyEvent,
  applyStreamedCalls,
  type EventOf,
  type Message,
  type PendingPermission,
  type SessionState,
  type SessionStatus,
  type StopMode,
  type StreamedCall,
} from '../belay.ts'

/** What is true of the running turn only, and is in none of its messages. */
interface RunState {
  questions: PendingPermission[]
  stop?: StopMode
  delay?: { type: 'retry'; attempt: number; delayMs: number; message: string } | { type: 'compacting' }
  snapshotFailure?: string
}

/** A session, as its event stream tells it. */
export interface Live extends Partial<SessionState> {
  loaded: boolean
  /** The latest turns. */
  messages: Message[]
  /** Present if the session has earlier messages, and leads to them. */
  cursor?: string | undefined
  status: SessionStatus['type']
  run: RunState
  /** The calls whose arguments are still coming. */
  streamedCalls: readonly StreamedCall[]
  /** The notices of the latest turn that its messages do not hold. They outlast the turn, so that they can be read. */
  notices: string[]
}

const NO_RUN: RunState = { questions: [] }

export const NOT_LOADED: Live = {
  loaded: false,
  messages: [],
  status: 'idle',
  run: NO_RUN,
  streamedCalls: [],
  notices: [],
}

export function applyLive(before: Live, event: AgentEvent): Live {
  const messages =
    event.type === 'session.messages' ? withTail(before, event) : { messages: applyEvent(before.messages, event) }
  const streamedCalls = applyStreamedCalls(before.streamedCalls, event)
  const live = { ...before, ...messages, run: applyRun(before.run, event), streamedCalls }
  switch (event.type) {
    case 'session.messages':
    case 'session.status':
      return { ...live, loaded: true, status: event.status.type, ...(event.status.type === 'idle' && { run: NO_RUN }) }
    case 'run-start':
      return { ...live, notices: [] }
    case 'notice': {
      const isShown = event.code === 'request-simplified' || live.notices.includes(event.message)
      return isShown ? live : { ...live, notices: [...live.notices, event.message] }
    }
    case 'session.updated':
      // Each new connection repeats it, and a new `info` would make the page ask for the log again.
      return JSON.stringify(stateOf(event)) === JSON.stringify(stateOf(before))
        ? before
        : { ...live, ...stateOf(event) }
    default:
      return live
  }
}

function stateOf({ info, waiting, permissions }: Partial<SessionState>): Partial<SessionState> {
  return { info, waiting, permissions }
}

/** A new tail keeps the turns that were loaded before it, so that a person who reads those does not lose their place. */
function withTail(before: Live, { messages, cursor }: EventOf<'session.messages'>): Pick<Live, 'messages' | 'cursor'> {
  const at = before.messages.findIndex(({ id }) => id === cursor)
  return at < 0
    ? { messages, cursor }
    : { messages: [...before.messages.slice(0, at), ...messages], cursor: before.cursor }
}

function applyRun(run: RunState, event: AgentEvent): RunState {
  switch (event.type) {
    case 'session.messages':
    case 'finish':
      return NO_RUN
    case 'permission-asked':
      return { ...run, questions: [...without(run.questions, event.requestId), event] }
    case 'permission-replied':
      return { ...run, questions: without(run.questions, event.requestId) }
    case 'stopping':
      return { ...run, stop: event.mode }
    case 'snapshot-failed':
      return { ...run, snapshotFailure: event.message }
    case 'retry':
    case 'compacting':
      return { ...run, delay: event }
    case 'message':
    case 'step-start':
    case 'text-delta':
    case 'reasoning-delta':
    case 'tool-input-delta':
    case 'tool-call':
      return run.delay ? { ...run, delay: undefined } : run
    default:
      return run
  }
}

function without(questions: PendingPermission[], id: string): PendingPermission[] {
  return questions.filter(({ requestId }) => requestId !== id)
}
