// A backup catches sessions in mid-work. Recovery would take that for a crash: it would kill the run's processes, finish
// its undo, and credit its calls with whatever differs in the worktree by now. So a restore ends that work in the record.

import { foldEvent, newId, snapshotFailed } from '../../messages/index.ts'
import type { Lease, SessionRecord, SessionStore } from '../../record/index.ts'
import { hasWaiting, isParked, MessageReader, takeSession, withTurn, withUnsent } from '../../record/index.ts'
import { withFailure } from '../../undo/index.ts'

const CAUSE = { source: 'shutdown', reason: 'it was still running when the backup was taken' } as const
const UNRECORDED =
  'This session was restored from a backup that was taken while a call or a program ran. What that changed from then on is not known, and cannot be undone.'

export interface Settled {
  sessions: number
  /** The ids of the sessions that were running something, and of those that were in the middle of an undo. */
  running: string[]
  undoing: string[]
  /** Those whose undo or redo had compensations to run. They refuse prompts until a person has decided about those. */
  compensating: string[]
  /** Those whose turn waited for answers. It is cancelled, since its calls may have been run after the backup. */
  waiting: string[]
}

export async function settleSessions(store: SessionStore): Promise<Settled> {
  const settled: Settled = { sessions: 0, running: [], undoing: [], compensating: [], waiting: [] }
  const atWork: SessionRecord[] = []
  let cursor: string | undefined
  do {
    const page = await store.list({ cursor })
    settled.sessions += page.records.length
    atWork.push(...page.records.filter(isAtWork))
    cursor = page.cursor
  } while (cursor)
  for (const record of atWork) {
    await settle(store, record.info.id)
    if (record.journal) settled[record.journal.effects?.areNext ? 'compensating' : 'undoing'].push(record.info.id)
    if (isParked(record)) settled.waiting.push(record.info.id)
    if ((record.turn && !isParked(record)) || isUnrecorded(record)) settled.running.push(record.info.id)
  }
  return settled
}

function isAtWork(record: SessionRecord): boolean {
  const { lease, turn, program, baselines, followUps, journal } = record
  return Boolean(lease ?? turn ?? program ?? baselines ?? followUps ?? journal) || hasWaiting(record)
}

/** Whether it may have made changes that are in no patch. A sweep only looks for other people's. */
function isUnrecorded({ program, baselines, followUps = {} }: SessionRecord): boolean {
  return Boolean(program ?? baselines) || Object.values(followUps).some(({ kind }) => kind !== 'sweep')
}

async function settle(store: SessionStore, id: string): Promise<void> {
  // With a stop on record, no worker is waited for.
  await store.update(id, ({ lease: _, ...record }) => ({
    record: withTurn(withUnsent(record), () => ({ stop: { mode: 'force', cause: CAUSE } })),
  }))
  const lease = await takeSession(store, id, { recoverWorkspace: forgetWork })
  await lease.release()
}

async function forgetWork(lease: Lease): Promise<void> {
  if (isUnrecorded(lease.record)) await noteUnrecorded(lease)
  await closeProgramTurn(lease)
  lease.edit((record) => {
    const { program: _program, baselines: _baselines, followUps: _followUps, journal: _journal, ...rest } = record
    const { program: _command, unfinishedUndo: _unfinished, ...info } = record.info
    if (!record.journal?.effects?.areNext) return { ...rest, info }
    // Its files are done. Its compensations may have run since the backup, so a person decides what becomes of them.
    return withFailure(
      { ...rest, info, journal: record.journal },
      'effects-failed',
      'a backup was taken before it ended',
    )
  })
  await lease.flush()
}

/** Taking the session closes an agent's turn, but not that of a program under `belay exec`. */
async function closeProgramTurn(lease: Lease): Promise<void> {
  const id = lease.record.program?.messageId
  if (id === undefined) return
  const prompt = (await new MessageReader(lease.store, lease.sessionId).reaching(id)).find((each) => each.id === id)
  if (!prompt) return
  lease.resetLog()
  await lease.flush((record) => ({ record, messages: [{ ...prompt, outcome: { status: 'aborted', cause: CAUSE } }] }))
}

/** Adds a patch that makes every report of that turn say what is missing. */
async function noteUnrecorded(lease: Lease): Promise<void> {
  const messages = await new MessageReader(lease.store, lease.sessionId).lastTurns()
  const messageId = messages.findLast(({ role }) => role === 'assistant')?.id
  if (!messageId) return
  const part = { id: newId('prt'), type: 'patch' as const, calls: [], ...snapshotFailed(new Error(UNRECORDED)) }
  const event = { type: 'part', runId: lease.record.turn?.runId ?? '', messageId, part } as const
  lease.log(event, foldEvent(messages, event))
}
