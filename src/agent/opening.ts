import { realpath } from 'node:fs/promises'
import { relative, resolve, sep } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { BelayError, type Message } from '../messages/index.ts'
import type { SessionRecord, SessionStore } from '../record/index.ts'
import { isLive, Lease, newRecord, storeError, storeUnder } from '../record/index.ts'
import { GAVE_UP, withinGrace } from '../scope/index.ts'
import type { SnapshotTracker } from '../snapshot/index.ts'
import { fromHistory, type Input, userMessage } from './input.ts'
import type { RunOptions } from './options.ts'
import { PatchRecorder } from './patches.ts'
import { Recorder, STORE_PATIENCE_MS } from './recorder.ts'
import { recover, usageOfTurn } from './recovery.ts'
import { lastPrompt } from './resume.ts'
import type { Turn } from './turn.ts'

const MAX_DEPTH = 8
const FORCED_RUN_PATIENCE_MS = 1_000

/** Gives a turn its history, and returns its prompt if it has a new one. */
export async function openTurn(
  turn: Turn,
  input: Input | undefined,
  options: RunOptions,
): Promise<Message | undefined> {
  const { ports, sessionId, host } = turn
  if (turn.depth > MAX_DEPTH) {
    throw new BelayError('too-deep', `Sub-agents may nest ${MAX_DEPTH} deep. Do the work without delegating it.`)
  }
  turn.messages = fromHistory(options.history ?? [])
  const message = input === undefined ? undefined : userMessage(turn.messageId, input)
  const tracker = trackerOf(turn)
  if (tracker && options.worktree === undefined) turn.worktree = tracker.worktree
  if (tracker && turn.worktree !== tracker.worktree) await assertCovered(turn.worktree, tracker)
  if (ports.store && sessionId !== undefined) await openSession(turn, ports.store, sessionId, options, tracker)
  if (!message && !host?.compact) turn.messageId = lastPrompt(turn.messages).id
  // A worker goes on where another left off.
  if (!message && host?.isLeaving) turn.usage = usageOfTurn(turn.messages, turn.messageId)
  turn.patches = tracker && new PatchRecorder(tracker, turn)
  return message
}

async function assertCovered(worktree: string, tracker: SnapshotTracker): Promise<void> {
  const [inner, outer] = await Promise.all([realpath(worktree), realpath(tracker.worktree)])
  if (relative(outer, inner).split(sep)[0] !== '..') return
  const advice = 'Give both the same worktree.'
  throw new BelayError(
    'invalid-option',
    `sessionRevert records ${outer}, but the run would work in ${inner}. ${advice}`,
  )
}

function trackerOf({ ports: { sessionRevert }, sessionId, runId }: Turn): SnapshotTracker | undefined {
  const served = sessionRevert?.sessionId ?? sessionId
  if (served === sessionId) return sessionRevert?.snapshotTracker(sessionId ?? runId)
  throw new BelayError(
    'invalid-option',
    `This sessionRevert serves the session ${served}, not ${sessionId}. Make one for each.`,
  )
}

async function openSession(
  turn: Turn,
  store: SessionStore,
  sessionId: string,
  options: RunOptions,
  tracker: SnapshotTracker | undefined,
): Promise<void> {
  if (options.history) {
    throw new BelayError(
      'invalid-history',
      'An agent with a store takes its history from the session. Leave history out.',
    )
  }
  const loading = load(turn, store, sessionId, tracker).catch((error) => Promise.reject(storeError(error)))
  const loaded = await withinGrace(turn.scope, loading, STORE_PATIENCE_MS)
  if (loaded === GAVE_UP) {
    loading.then(({ lease }) => lease.release()).catch(() => {})
    throw new BelayError('store-failed', 'The session store did not answer, so the prompt was not stored.')
  }
  const { lease, messages } = loaded
  const { metadata, worktree } = lease.record.info
  lease.onFailure = (error) => turn.fail(error, error.code === 'lease-lost' ? 'force' : 'auto')
  turn.messages = messages
  turn.context ??= metadata
  turn.worktree = resolve(options.worktree ?? (tracker ? turn.worktree : (worktree ?? '.')))
  turn.recorder = new Recorder(lease, turn.scope)
}

async function load(
  turn: Turn,
  store: SessionStore,
  sessionId: string,
  tracker: SnapshotTracker | undefined,
): Promise<{ lease: Lease; messages: Message[] }> {
  const lease = turn.host?.lease ?? (await leaseOrCreate(store, sessionId, turn.worktree))
  try {
    if (!turn.host) await recover(lease, tracker)
    await turn.ports.sessionRevert?.revertRuntime.cleanup({ sessionId }, storeUnder(lease))
    if (lease.record.info.revert) {
      throw new BelayError(
        'revert-pending',
        'The session has a pending revert. Give the agent a sessionRevert port to settle it.',
      )
    }
    return { lease, messages: await store.messages(sessionId) }
  } catch (error) {
    await lease.release().catch(() => {})
    throw error
  }
}

function isForced(record: SessionRecord | undefined): boolean {
  return record?.turn?.stop?.mode === 'force' && isLive(record.lease)
}

async function leaseOrCreate(store: SessionStore, id: string, worktree: string): Promise<Lease> {
  if (!(await store.get(id))) {
    await store.create(newRecord({ id, worktree })).catch((error: BelayError) => {
      if (error.code !== 'session-exists') throw error
    })
  }
  // A runner may have given up on the last run. That one gets a moment to store its own end.
  const deadline = performance.now() + FORCED_RUN_PATIENCE_MS
  while (isForced(await store.get(id)) && performance.now() < deadline) await sleep(10)
  return Lease.acquire(store, id, { evictsForced: true })
}
