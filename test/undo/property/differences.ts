// After an undo, every difference from the state before the turn is someone else's edit, or is named in the report.
import assert from 'node:assert/strict'
import type { RevertOptions, RevertPreview } from '../../../src/exports/session.ts'
import type { Choices } from './choices.ts'
import { addedLines, type Change, changesOf, type Event, type History, removedLines, type Turn } from './history.ts'
import { headerOf, isFolder, isGitSlot, isWithin, slotsThatDiffer } from './state.ts'

export interface Undo {
  session: string
  turn: Turn
  options: RevertOptions
  choices: Choices
  report: RevertPreview
}

export function checkDifferences(history: History, undo: Undo): void {
  const { turn, report } = undo
  const differing = slotsThatDiffer(turn.before, history.now)
  const isExplained = (slot: string): boolean => {
    if (isNamed(report, slot)) return true
    const difference = { slot, before: turn.before.get(slot), after: history.now.get(slot) }
    const theirs = othersChanges(history, undo, slot)
    if (isGitSlot(slot)) return explainsGit(theirs, difference)
    return explainsFile(theirs, difference) || followsItsContents(difference)
  }
  // A folder is there, or is gone, for the sake of what is in it. Each path in it is checked by itself.
  const followsItsContents = ({ slot, before, after }: Change) =>
    isFolder(before ?? after) && !(before && after) && differing.some((inner) => inner.startsWith(`${slot}/`))

  for (const slot of differing.filter((slot) => !isExplained(slot))) {
    const [before, after] = [turn.before, history.now].map((state) => JSON.stringify(state.get(slot)))
    assert.fail(`An unexplained difference: ${slot} was ${before}, and is ${after}.`)
  }
}

/** The changes since the turn began that this undo is not meant to take back. */
function othersChanges(history: History, { session, turn, options, choices }: Undo, slot: string): Change[] {
  const isLeftOut = options.only === 'conversation' || options.paths !== undefined || choices.holds(slot)
  const events = history.events.slice(turn.start, -1).filter(({ actor }) => {
    if (actor.kind === 'person' || actor.session !== session) return true
    if (actor.kind === 'agent') return false
    // The person's undo of an earlier turn is an edit of theirs, unless this undo moves its boundary.
    return actor.from < turn.start && (!actor.pending || isLeftOut)
  })
  return [...changesOf(events, slot), ...events.flatMap((event) => undoneInPlace(history, turn, event, slot))]
}

/**
 * What an undo of an earlier turn takes back can differ from what it writes. It writes nothing if a later call has already
 * put the file back, and it removes no line if a later call has moved the file away or replaced that line.
 */
function undoneInPlace({ events }: History, turn: Turn, event: Event, slot: string): Change[] {
  const { actor, state } = event
  if (actor.kind !== 'undo') return []
  // What a person writes during a command is taken back with it.
  const isTakenBack = ({ actor: author }: Event) =>
    author.kind === 'agent' ? author.session === actor.session : author.kind === 'person' && author.during
  const earlier = changesOf(events.slice(Math.max(actor.from, 0), turn.start).filter(isTakenBack), slot)
  const after = state.get(slot)
  if (earlier.some(({ before }) => before === after)) return [{ slot, before: turn.before.get(slot), after }]
  const isWritten = changesOf([event], slot).length > 0
  const edits = isWritten && !isGitSlot(slot) ? earlier.filter(({ before, after }) => before && after) : []
  return edits.map(({ before, after }) => ({ slot, before: after, after: before }))
}

/** Someone else must have made each part of the difference: the kind and mode, each new line and each missing line. */
function explainsFile(theirs: Change[], difference: Change): boolean {
  const header = headerOf(difference.after)
  const setsHeader = ({ before, after }: Change) => headerOf(after) === header && headerOf(before) !== header
  if (header !== headerOf(difference.before) && !theirs.some(setsHeader)) return false
  if (difference.after === undefined) return true
  const [added, removed] = [theirs.flatMap(addedLines), theirs.flatMap(removedLines)]
  return (
    theirs.length > 0 &&
    addedLines(difference).every((line) => added.includes(line)) &&
    removedLines(difference).every((line) => removed.includes(line))
  )
}

/** A branch must have got where it is by other people's moves alone, or else it still holds a commit of the agent's. */
function explainsGit(theirs: Change[], { slot, before, after }: Change): boolean {
  if (!slot.includes('|branch|')) return theirs.some((change) => change.after === after)
  const reached = new Set([before])
  for (const change of theirs) if (reached.has(change.before)) reached.add(change.after)
  return reached.has(after)
}

function isNamed(report: RevertPreview, slot: string): boolean {
  const [path, kind, name] = slot.split('|')
  if (unwatchedFolders(report).some((folder) => path.startsWith(folder))) return true
  if (pathsLeftToOthers(report).includes(path)) return true
  return report.stays.some(({ path: named, reason, message }) => {
    if (named === undefined) return false
    if (named !== path) return (reason === 'uncovered' || reason === 'conflict') && isWithin(named, path)
    return (
      !kind || (reason !== 'git' && reason !== 'uncovered') || isAbout(message.replace(`In ${path}: `, ''), kind, name)
    )
  })
}

/** Whether a sentence about a repository names this part of it, or the whole. */
function isAbout(message: string, kind: string, name: string): boolean {
  if (/^The (earlier |changes to the )?repository /.test(message)) return true
  if (kind === 'branch' || kind === 'tag') return message.startsWith(`The ${kind} ${name} `)
  const starts = {
    head: /^HEAD /,
    index: /^The index /,
    stash: /^The stash /,
    operation: /^The (merge|rebase) /,
    config: /^The setting /,
  }
  return starts[kind]?.test(message) === true
}

function unwatchedFolders({ notes }: RevertPreview): string[] {
  return notes.flatMap((note) => (note.startsWith('Not watched') ? (note.match(/[\w./-]+\/(?=[, ])/g) ?? []) : []))
}

/** Comparison cannot tell which of two running commands wrote a path. The report must say which it took for the other's. */
function pathsLeftToOthers({ notes }: RevertPreview): string[] {
  return notes.flatMap((note) => /^Not taken back, .*?: (.*)\.$/.exec(note)?.[1].split(', ') ?? [])
}
