// Sessions that share a worktree tell each other of their calls, through a file for each in the store's folder `calls`.
// A file is kept only while its call is open, or while another call that overlaps it is.

import { randomUUID } from 'node:crypto'
import { readFileSync, rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import type { PathChange } from '../../messages/index.ts'
import { ifPresent } from '../errors.ts'
import { namesIn } from '../files.ts'
import type { GitStates } from '../git-state/state/state.ts'
import { isLeftOver, ownedName } from '../repository/claims.ts'
import type { Repository } from '../repository/repository.ts'
import type { StoredBaseline } from '../scan/baseline.ts'

export interface SharedCall {
  owner: string
  startedAt: number
  /** Whether it knows exactly which paths it changes. */
  declared: boolean
  text: string
  /** For an open call, once it has been taken. */
  baseline?: StoredBaseline
  /** Git's state, as captured with the baseline. */
  git?: GitStates
  /** Present once the call has ended. */
  ended?: { at: number; changes: readonly PathChange[]; git: string[] }
}

export function newCallId(repository: Repository): string {
  return `${ownedName(repository.threadId)}_${randomUUID()}`
}

export function shareCall(repository: Repository, id: string, call: SharedCall): void {
  repository.objects.writeFile(fileOf(repository, id), JSON.stringify(call))
}

/** The calls of other sessions that have been open at any time since `call` began. */
export function callsOverlapping(repository: Repository, call: Pick<SharedCall, 'owner' | 'startedAt'>): SharedCall[] {
  return [...readCalls(repository).values()].filter(
    ({ owner, ended }) => owner !== call.owner && (!ended || ended.at >= call.startedAt),
  )
}

/** Publishes a call's end if any open call still needs it, and removes the ended calls that none needs. */
export function endSharedCall(repository: Repository, id: string, call: SharedCall): void {
  const others = readCalls(repository, id)
  const oldestOpen = Math.min(...[...others.values()].flatMap(({ startedAt, ended }) => (ended ? [] : startedAt)))
  if (Number.isFinite(oldestOpen)) shareCall(repository, id, call)
  else rmSync(fileOf(repository, id), { force: true })
  for (const [name, { ended }] of others)
    if (ended && ended.at < oldestOpen) rmSync(fileOf(repository, name), { force: true })
}

/** Tells the open calls of changes that are not theirs, such as an undo's. */
export function announceChanges(
  repository: Repository,
  owner: string,
  changes: readonly PathChange[],
  git: string[] = [],
): void {
  const at = Date.now()
  const call = { owner, startedAt: at, declared: true, text: '', ended: { at, changes, git } }
  endSharedCall(repository, newCallId(repository), call)
}

/** It removes the open calls of processes that have died. */
function readCalls(repository: Repository, except?: string): Map<string, SharedCall> {
  const calls = new Map<string, SharedCall>()
  for (const id of namesIn(join(repository.path, 'calls'))) {
    const text = id === except ? undefined : ifPresent(() => readFileSync(fileOf(repository, id), 'utf8'))
    if (text === undefined) continue
    // A power cut can leave an empty file.
    const call: SharedCall | undefined = text ? JSON.parse(text) : undefined
    if (call && (call.ended || !isLeftOver(id))) calls.set(id, call)
    else rmSync(fileOf(repository, id), { force: true })
  }
  return calls
}

function fileOf(repository: Repository, id: string): string {
  return join(repository.path, 'calls', basename(id))
}
