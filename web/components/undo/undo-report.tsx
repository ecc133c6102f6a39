import { type ReactNode, useMemo, useState } from 'react'
import {
  DOUBTFUL_NOTE,
  isGitPath,
  isInFolder,
  noRowsText,
  pathsToName,
  type RevertPreview,
  revealed,
  type UndoRow,
  undoHeadline,
  undoRows,
} from '../../belay.ts'
import { ShowMore } from '../controls/show-more.tsx'
import { PathsToName } from './paths-to-name.tsx'
import { ReportRow } from './report-row.tsx'

const PAGE_ROWS = 300

/** The fates of the files that this undo takes back, and so can leave out. */
const CHOOSABLE: UndoRow['fate'][] = ['conflict', 'overwritten', 'merged', 'restored', 'deleted']

interface UndoReportProps {
  report: RevertPreview
  when: 'preview' | 'done'
  /** The undo leaves the conversation as it is. */
  isFilesOnly: boolean
  /** With it, each file has a checkbox. `keep` holds the paths that are left out. */
  selection?: { keep: string[]; onKeep(keep: string[]): void }
  /** With it, a file that goes back only on request has a button for that. */
  onName?: ((path: string) => void) | undefined
}

/** The runtime's report of an undo or a redo. */
export function UndoReport({ report, when, isFilesOnly, selection, onName }: UndoReportProps): ReactNode {
  const [limit, setLimit] = useState(PAGE_ROWS)
  // A file that is left out moves up in the report. Here it keeps its place, so that it stays under the pointer.
  const [places, setPlaces] = useState<ReadonlyMap<string, number>>(new Map())
  const [opened, setOpened] = useState<string[]>([])
  const unsorted = useMemo(() => keyed(undoRows(report, opened)), [report, opened])
  const rows = unsorted.toSorted((a, b) => (places.get(a.key) ?? -1) - (places.get(b.key) ?? -1))

  function checkboxOf({ path, count: files, fate }: UndoRow): ReactNode {
    if (!selection || path === undefined || isGitPath(path)) return undefined
    const { keep, onKeep } = selection
    // A kept folder keeps the files in it, and the kept files of a folder may have been folded into one row.
    const keptBy = keep.filter(
      (kept) => isInFolder(kept, path) || (files && fate === 'stays' && isInFolder(path, kept)),
    )
    const isKept = keptBy.length > 0
    if (!isKept && !CHOOSABLE.includes(fate)) return undefined
    const toggle = (): void => {
      setPlaces(new Map(rows.map(({ key }, at) => [key, at])))
      onKeep(isKept ? keep.filter((other) => !keptBy.includes(other)) : [...keep, path])
    }
    return <input type="checkbox" aria-label={`Take back ${revealed(path)}`} checked={!isKept} onChange={toggle} />
  }

  return (
    <section className="report">
      <h3 aria-live="polite">{undoHeadline(report, when)}</h3>
      <ul
        className="card rows"
        aria-label={when === 'preview' ? 'Preview' : 'Report'}
        data-choosing={(selection && rows.length > 0) || undefined}
      >
        {rows.length === 0 && <li>{noRowsText(report, isFilesOnly)}</li>}
        {rows.slice(0, limit).map(({ key, row }) => (
          <ReportRow
            key={key}
            row={row}
            checkbox={checkboxOf(row)}
            onOpen={(folder) => setOpened([...opened, folder])}
          />
        ))}
        {rows.length > limit && (
          <li>
            <ShowMore left={rows.length - limit} noun="row" onClick={() => setLimit(limit + PAGE_ROWS)} />
          </li>
        )}
      </ul>
      {rows.some(({ row }) => row.doubtful) && (
        <p>
          <strong>Doubtful:</strong> {DOUBTFUL_NOTE}.{selection && ' Untick a file to leave it out.'}
        </p>
      )}
      {report.notes.map((note) => (
        <p key={note}>{revealed(note)}</p>
      ))}
      {onName && <PathsToName paths={pathsToName(report)} onName={onName} />}
    </section>
  )
}

/** A file's key does not depend on its fate, so its checkbox keeps the focus when that changes. */
function keyed(rows: UndoRow[]): { key: string; row: UndoRow }[] {
  const seen = new Map<string | undefined, number>()
  return rows.map((row) => {
    const name = row.path ?? row.note
    const repeat = seen.get(name) ?? 0
    seen.set(name, repeat + 1)
    return { key: `${repeat} ${name}`, row }
  })
}
