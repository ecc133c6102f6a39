import { realpath } from 'node:fs/promises'
import { relative, resolve, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { CONVERSATION, withoutUnreviewedCalls } from '../executor/index.ts'
import type { CallAnswer, Message, SessionInfo } from '../messages/index.ts'
import { BelayError, contextRequired, promptMessage } from '../messages/index.ts'
import type { Lease, SessionRecord, SessionStore } from '../record/index.ts'
import {
  isLive,
  loadWindow,
  newRecord,
  STORE_PATIENCE_MS,
  storeError,
  TurnRecorder,
  takeSession,
} from '../record/index.ts'
import type { Scope } from '../scope/index.ts'
import { GAVE_UP, withinGrace } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import type { TurnUndo } from '../undo/index.ts'
import { PatchRecorder, recoverFiles, undoOfPort, unfinishedUndo } from '../undo/index.ts'
import { checkAnswers, takeAnswers } from './approvals/answers.ts'
import type { Input } from './input.ts'
import { fromHistory, toPromptInput } from './input.ts'
import type { RunOptions } from './options.ts'
import type { Ports } from './ports.ts'
import type { Turn } from './turn.ts'

const FORCED_RUN_PATIENCE_MS = 1_000

export interface OpenOptions extends RunOptions {
  turn: Turn
  scope: Scope
  ports: Ports
  /** The worktree of the run that this one is a sub-agent of. */
  inheritedWorktree: string | undefined
  /** Is called if the store fails later in the turn, or the lease is lost. */
  onStoreFailure(error: BelayError): void
}

export interface OpenedTurn {
  /** Absent where the run goes on with an earlier turn, or only compacts. */
  prompt: Message | undefined
  answers: Map<string, CallAnswer> | undefined
  context: unknown
  /** The context is not the session's metadata. */
  hasOwnContext: boolean
  worktree: string
  undo: TurnUndo | undefined
  patches: PatchRecorder | undefined
}

/** Loads a turn's history, from the options or from its stored session, and settles where it works. */
export async function openTurn(input: Input | undefined, options: OpenOptions): Promise<OpenedTurn> {
  const { turn, scope, ports, sessionId, leased } = options
  const { history, answers } = takeAnswers(fromHistory(options.history ?? []), options.answers)
  turn.load(history.map(withoutUnreviewedCalls))
  CONVERSATION.set(scope, turn)
  const prompt = input === undefined ? undefined : promptMessage(turn.messageId, toPromptInput(input))
  if (prompt && leased && (options.context ?? undefined) !== undefined) prompt.ownContext = true
  if (prompt && options.answers)
    throw new BelayError('invalid-input', 'A run takes either a prompt or answers, not both.')
  const undo = leased?.undo ?? undoOf(options)
  const tracker = undo?.tracker
  if (tracker && options.worktree !== undefined) await assertCovered(resolve(options.worktree), tracker)
  const info =
    ports.store && sessionId !== undefined
      ? await loadSession(ports.store, sessionId, undo, !prompt, options)
      : undefined
  if (!prompt && leased?.task !== 'compact') turn.adoptLastPrompt()
  return {
    prompt,
    answers: answers === undefined ? undefined : checkAnswers(answers, turn.messages),
    context: options.context ?? info?.metadata,
    hasOwnContext: options.context !== undefined,
    worktree: resolve(options.worktree ?? tracker?.worktree ?? info?.worktree ?? options.inheritedWorktree ?? '.'),
    undo,
    patches: tracker && new PatchRecorder(tracker, turn, scope, turn.recorder?.lease, undo.recording),
  }
}

function undoOf({ ports: { sessionRevert }, sessionId, turn }: OpenOptions): TurnUndo | undefined {
  const served = sessionRevert?.sessionId ?? sessionId
  if (served === sessionId) return sessionRevert && undoOfPort(sessionRevert, sessionId ?? turn.runId)
  const message = `This sessionRevert serves the session ${served}, not ${sessionId}. Make one for each.`
  throw new BelayError('invalid-option', message)
}

async function assertCovered(worktree: string, tracker: SnapshotTracker): Promise<void> {
  if (worktree === tracker.worktree) return
  const [inner, outer] = await Promise.all([realpath(worktree), realpath(tracker.worktree)])
  if (relative(outer, inner).split(sep)[0] !== '..') return
  const message = `sessionRevert records ${outer}, but the run would work in ${inner}. Give both the same worktree.`
  throw new BelayError('invalid-option', message)
}

async function loadSession(
  store: SessionStore,
  sessionId: string,
  undo: TurnUndo | undefined,
  resumes: boolean,
  options: OpenOptions,
): Promise<SessionInfo> {
  const { turn, scope, leased } = options
  if (options.history) {
    const message = 'An agent with a store takes its history from the session. Leave history out.'
    throw new BelayError('invalid-history', message)
  }
  const load = async (): Promise<{ lease: Lease; messages: Message[] }> => {
    const lease = leased?.lease ?? (await takeOrCreate(store, sessionId, options.worktree, undo?.tracker, resumes))
    const messages = await historyUnder(lease, undo, leased?.messages)
    if (resumes && !leased) await assertResumable(lease, messages, options)
    return { lease, messages }
  }
  const loading = load().catch((error) => Promise.reject(storeError(error)))
  const loaded = await withinGrace(scope, loading, STORE_PATIENCE_MS)
  if (loaded === GAVE_UP) {
    loading.then(({ lease }) => lease.release()).catch(() => {})
    throw new BelayError('store-failed', 'The session store did not answer, so the prompt was not stored.')
  }
  const { lease, messages } = loaded
  lease.onFailure = options.onStoreFailure
  turn.load(messages, new TurnRecorder(lease, scope))
  return lease.record.info
}

/** Makes a pending revert final, and returns the messages that are left. It releases the lease if that fails. */
async function historyUnder(lease: Lease, undo: TurnUndo | undefined, wanted = 'all'): Promise<Message[]> {
  try {
    await undo?.finalize(lease)
    if (lease.record.journal) throw unfinishedUndo(lease.record.info)
    if (!lease.record.info.revert)
      return await (wanted === 'turn' ? loadWindow(lease) : lease.store.messages(lease.sessionId))
    const message = 'The session has a pending revert. Give the agent a sessionRevert port to settle it.'
    throw new BelayError('revert-pending', message)
  } catch (error) {
    await lease.release().catch(() => {})
    throw error
  }
}

/** Refuses a run before it has taken up a turn that waits, since its failure would end that turn. It then releases the lease. */
async function assertResumable(lease: Lease, messages: Message[], { answers, context }: OpenOptions): Promise<void> {
  try {
    if (answers !== undefined) checkAnswers(answers, messages)
    if (lease.record.turn?.ownContext && (context ?? undefined) === undefined) throw contextRequired('answer')
  } catch (error) {
    await lease.release().catch(() => {})
    throw error
  }
}

/** For an agent that was given a store directly. A runtime takes the lease before it starts the run. */
async function takeOrCreate(
  store: SessionStore,
  id: string,
  worktree: string | undefined,
  tracker: SnapshotTracker | undefined,
  resumes: boolean,
): Promise<Lease> {
  if (!(await store.get(id))) {
    const record = newRecord({ id, worktree: resolve(worktree ?? tracker?.worktree ?? '.') })
    await store.create(record).catch((error: BelayError) => {
      if (error.code !== 'session-exists') throw error
    })
  }
  // A runner may have given up on the last run. That run gets a moment to store its own end.
  const deadline = performance.now() + FORCED_RUN_PATIENCE_MS
  while (isForced(await store.get(id)) && performance.now() < deadline) await sleep(10)
  return takeSession(store, id, {
    evictsForced: true,
    resumes,
    recoverWorkspace: (lease) => recoverFiles(lease, tracker),
  })
}

function isForced(record: SessionRecord | undefined): boolean {
  return record?.turn?.stop?.mode === 'force' && isLive(record.lease)
}
