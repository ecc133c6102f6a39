// An undo or a redo does what its report says, and no more than was asked.
import assert from 'node:assert/strict'
import type { RevertOptions, RevertPreview } from '../../../src/exports/session.ts'
import { addedLines, changesOf, type Event, type History, removedLines } from './history.ts'
import { isFileOrLink, isFolder, isGitSlot, isWithin, pathOf } from './state.ts'

const overwrittenBy = ({ conflictDetails }: RevertPreview) =>
  conflictDetails.flatMap(({ path, resolution }) => (resolution === 'overwrite' ? path : []))

export function checkReport({ changes, state }: Event, report: RevertPreview): void {
  const listed = [...report.restored, ...report.merged, ...overwrittenBy(report)]
  const gitItems = report.git.filter(({ outcome }) => outcome !== 'stays')
  const matches = (slot: string, item: (typeof gitItems)[number]) => {
    const [repository, kind, name] = slot.split('|')
    if (repository !== item.repository) return false
    return (
      item.kind === 'repository' || (item.kind === kind && (!['branch', 'tag'].includes(kind) || item.name === name))
    )
  }

  for (const { slot, before, after } of changes) {
    const isListed = isGitSlot(slot)
      ? gitItems.some((item) => matches(slot, item))
      : listed.includes(slot) || !(isFileOrLink(before) || isFileOrLink(after))
    assert(isListed, `A change is not in the report: ${slot}`)
  }
  const slots = changes.map(({ slot }) => slot)
  for (const path of listed)
    assert(
      slots.some((slot) => pathOf(slot) === path),
      `A listed path did not change: ${path}`,
    )
  for (const item of gitItems)
    assert(
      slots.some((slot) => matches(slot, item)),
      `A listed git item did not change: ${item.message}`,
    )
  for (const path of report.restored)
    assert.equal(
      report.deleted.includes(path),
      !isFileOrLink(state.get(path)),
      `The list of deletions is wrong: ${path}`,
    )
  assert.equal(report.complete, report.stays.length === 0, 'The report is complete although something stays.')
  for (const slot of state.keys()) assert(!/\.belay-|\|leftover\||\.lock$/.test(slot), `A file is left over: ${slot}`)
}

export function checkScope({ changes }: Event, { only, paths, keep, git }: RevertOptions): void {
  for (const { slot, before, after } of changes) {
    const path = pathOf(slot)
    const isChosen = (named: string) => isWithin(named, path) || isWithin(path, named)
    const isKept = (named: string) => isWithin(named, path) && !(isFolder(after) && !before)
    assert(only !== 'conversation', `An undo of the conversation alone changed a file: ${slot}`)
    assert(git !== false || !isGitSlot(slot), `An undo without git changed it: ${slot}`)
    assert(!paths || paths.some(isChosen), `A path that was not chosen has changed: ${slot}`)
    assert(!keep?.some(isKept), `A path that was to be kept has changed: ${slot}`)
  }
}

/**
 * The trash is no excuse for taking a person's line out of a file. It may go only with `overwrite`, or with a warning
 * if it was written during a command or its file was named. A line that a command has moved or removed follows that command.
 */
export function checkHandEditsStay({ events }: History, report: RevertPreview): void {
  const earlier = events.slice(0, -1)
  for (const change of events.at(-1).changes) {
    const { slot } = change
    if (isGitSlot(slot) || overwrittenBy(report).some((path) => isWithin(path, slot))) continue
    for (const line of removedLines(change).filter((line) => line.startsWith('person-'))) {
      const [first, ...later] = earlier.filter((event) =>
        changesOf([event], slot).some((other) => [...addedLines(other), ...removedLines(other)].includes(line)),
      )
      if (first?.actor.kind !== 'person' || later.length > 0) continue
      const isWarned = report.doubtful.includes(slot) || report.reapplied.includes(slot) || report.direction === 'redo'
      const isNamed = report.notes.some((note) => note.startsWith('Named by you') && note.includes(slot))
      assert(isNamed || (first.actor.during && isWarned), `A hand edit was taken out unasked: ${line} in ${slot}`)
    }
  }
}
