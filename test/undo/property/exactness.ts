// The write log knows who wrote. So an undo changes only what its session has changed, and its report pleads no doubt.
import assert from 'node:assert/strict'
import type { RevertOptions, RevertPreview } from '../../../src/exports/session.ts'
import { addedLines, type Change, changesOf, type Event, type History, removedLines, type Turn } from './history.ts'
import { headerOf, isFolder, isGitSlot, isWithin } from './state.ts'

export interface LoggedUndo {
  session: string
  turns: readonly Turn[]
  options: RevertOptions
  report: RevertPreview
}

export function checkExactness(history: History, undo: LoggedUndo): void {
  checkNoExcuses(history, undo)
  checkOnlyOwnChanges(history, undo)
}

const isBy = (session: string, { actor }: Event) => actor.kind !== 'person' && actor.session === session

function checkNoExcuses({ events }: History, { session, report }: LoggedUndo): void {
  const doubted = [...report.doubtful, ...report.git.flatMap(({ doubtful, message }) => (doubtful ? message : []))]
  assert.deepEqual(doubted, [], `A logged change is called doubtful: ${doubted}`)
  for (const { reason, message } of report.stays)
    assert(reason !== 'other-session' && reason !== 'background', `The log could not tell who wrote: ${message}`)
  for (const { reason, message } of report.uncovered) assert.equal(reason, 'git', `The log missed a change: ${message}`)
  for (const note of report.notes)
    assert(!/^Not taken back|^Not watched(?!.*: temporary folders)/.test(note), `The log left something out: ${note}`)
  const others = events.filter((event) => !isBy(session, event)).flatMap(({ changes }) => changes)
  for (const path of report.unclaimed)
    assert(
      others.some(({ slot }) => isWithin(path, slot.split('|')[0])),
      `Nobody else has changed a path that is unclaimed: ${path}`,
    )
}

function checkOnlyOwnChanges({ events }: History, undo: LoggedUndo): void {
  const { session, report } = undo
  const { changes } = events.at(-1)
  const own = events.slice(0, -1).filter((event) => isBy(session, event))
  const overwritten = report.conflictDetails.flatMap(({ path, resolution }) => (resolution === 'overwrite' ? path : []))
  for (const change of changes) {
    const { slot } = change
    if (isGitSlot(slot)) {
      assert(isWayBack(changesOf(own, slot), change), `Someone else's change to git was taken back: ${slot}`)
    } else if (!overwritten.some((path) => isWithin(path, slot)) && !isAskedForByName(events, undo, slot)) {
      const foreign = foreignPartOf(change, changesOf(own, slot), changes)
      assert.equal(foreign, undefined, `Someone else's change was taken back: ${foreign} in ${slot}`)
    }
  }
}

/** Whether the slot has got where it is by reversing the session's own moves alone. */
function isWayBack(own: Change[], { before, after }: Change): boolean {
  const reached = new Set([before])
  for (const value of reached) for (const move of own) if (move.after === value) reached.add(move.before)
  return reached.has(after)
}

/** The first part of `change` that reverses none of `own`. `all` is the whole undo, in which a line may move with its file. */
function foreignPartOf(change: Change, own: Change[], all: Change[]): string | undefined {
  const [from, to] = [headerOf(change.before), headerOf(change.after)]
  // A folder comes back for the sake of what is in it.
  if (from === undefined && isFolder(change.after)) return undefined
  const headers = own.map(({ slot, before, after }) => ({ slot, before: headerOf(before), after: headerOf(after) }))
  if (!isWayBack(headers, { ...change, before: from, after: to })) return `${from} for ${to}`
  const mayGo = [...own.flatMap(addedLines), ...all.flatMap(addedLines)]
  const mayCome = [...own.flatMap(removedLines), ...all.flatMap(removedLines)]
  return (
    removedLines(change).find((line) => !mayGo.includes(line)) ??
    addedLines(change).find((line) => !mayCome.includes(line))
  )
}

/** A path that only others changed during a turn goes back if it is named. */
function isAskedForByName(events: Event[], { session, turns, options }: LoggedUndo, slot: string): boolean {
  if (!options.paths?.some((path) => isWithin(path, slot) || isWithin(slot, path))) return false
  return turns.some(({ start, end }) => {
    const writers = events.slice(start, end).filter((event) => changesOf([event], slot).length > 0)
    return writers.length > 0 && !writers.some((event) => isBy(session, event))
  })
}
