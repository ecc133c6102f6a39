// Lays out what the runtime says of an undo: its report and its log.

import {
  count,
  type DiffSummary,
  type FileDiff,
  foldedNames,
  type LoggedFile,
  type LoggedTurn,
  type Message,
  patchesIn,
  type RevertMark,
  type RevertPreview,
  revealed,
  type SessionInfo,
  undoRows,
} from '../belay.ts'
import { firstSentences, MAX_NAMED, pathName } from './names.ts'

type Point = Pick<RevertMark, 'messageId' | 'partId'>

/** Where an undo begins. With `paths`, it takes back those files or folders alone, and leaves the conversation. */
export type UndoTarget = RevertMark & { paths?: string[] }

/** Files and conversation have a boundary each. This is the one that comes first. */
export function earliestPoint(messages: Message[], { messageId, partId, files }: RevertMark): Point {
  const own = { messageId, partId }
  if (!files) return own
  const ids = messages.flatMap(({ id, parts }) => [id, ...parts.map(({ id }) => id)])
  const placeOf = (point: Point): number => ids.indexOf(point.partId ?? point.messageId)
  return placeOf(files) < placeOf(own) ? files : own
}

export interface TurnFile extends LoggedFile {
  /** Absent once the change is undone for good, and where the turn has no stored diff of it. */
  diff?: FileDiff
  /** The turn's summary had no room for it, so its diff has to be asked for. */
  isUnlisted?: true
}

/** A turn's files, each with its state from the log. The diffs come first, so they stand in until the log is there. */
export function filesOf(summary: DiffSummary | undefined, logged: LoggedTurn | undefined): TurnFile[] {
  const { diffs = [], total } = summary ?? {}
  // A summary lists its files in order of path.
  const lastListed = total && diffs.at(-1)?.file
  const files = new Map<string, TurnFile>(
    logged?.files.map((file) => [
      file.path,
      lastListed && file.path > lastListed ? { ...file, isUnlisted: true } : file,
    ]),
  )
  for (const diff of diffs) {
    files.set(diff.file, { path: diff.file, status: diff.status, undone: false, ...files.get(diff.file), diff })
  }
  return [...files.values()].sort((a, b) => (a.path < b.path ? -1 : 1))
}

export interface TurnRepository {
  path: string
  undone: boolean
  /** What the turn's calls changed in it, as in "branch main" and "index". Empty where that was not recorded. */
  parts: string[]
}

/** The repositories whose state a turn changed. */
export function repositoriesOf(messages: Message[], logged: LoggedTurn | undefined): TurnRepository[] {
  const changes = patchesIn(messages).flatMap(({ git = [] }) => git)
  return (logged?.git ?? []).map(({ path, undone }) => {
    const parts = changes.filter((change) => change.path === path).flatMap(({ parts = [] }) => parts)
    return { path, undone, parts: [...new Set(parts)] }
  })
}

/**
 * What a pending undo has done, and what `report` says that it has left. `done` is the answer to the undo itself. Only
 * the tab that made the undo has it, and nothing else says whether git's state went back.
 */
export function pendingUndoText(
  { revert, summary }: SessionInfo,
  report: RevertPreview | undefined,
  done?: RevertPreview,
): string {
  const leavesFiles = revert?.only === 'conversation' && !revert.files
  const stays = report?.stays ?? []
  const isChange = ({ reason }: { reason: string }): boolean => reason !== 'uncovered' && reason !== 'git'
  const paths = foldedNames(stays.flatMap((stay) => (isChange(stay) && stay.path) || [])).map(pathName)
  const others = stays.filter((stay) => !isChange(stay) || !stay.path).map(({ message }) => message)
  const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : ''
  const sentences = [
    leavesFiles && 'Files were left as they are.',
    summary.files > 0 && `${count(summary.files, 'file')} went back.`,
    done?.direction === 'undo' && undoRows(done).some(({ fate }) => fate === 'git') && "Git's state went back.",
    paths.length > 0 &&
      `${leavesFiles ? 'Still changed' : `Left as ${paths.length > 1 ? 'they were' : 'it was'}`}: ${paths.slice(0, MAX_NAMED).join(', ')}${more}.`,
    ...firstSentences(others),
    'Your next message makes this final.',
  ]
  return revealed(sentences.filter(Boolean).join(' '))
}

/** What a redo has left undone, and its notes. */
export function redoText(report: RevertPreview): string {
  const stays = undoRows(report).flatMap(({ fate, note }) => (fate === 'stays' && note) || [])
  return revealed([...firstSentences(stays), ...report.notes].join(' '))
}
