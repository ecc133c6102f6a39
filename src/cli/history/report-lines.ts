// Shows the report of an undo or a redo. The library decides what it says; this file only lays it out.
import type { AbandonReport, ConflictHunk, RevertPreview, UndoRow } from '../../messages/index.ts'
import {
  DOUBTFUL_NOTE,
  folderLabel,
  groupByFolder,
  hunkRows,
  noRowsText,
  offersNaming,
  undoHeadline,
  undoRows,
  visible,
} from '../../messages/index.ts'
import { drawDiff } from '../render/code/draw-diff.ts'
import { promptLine } from '../render/prompts.ts'
import { count, fileName, groupName, hanging, type Prefix, row, shorten, wrappedRow } from '../render/words.ts'
import { hasScreen, style } from '../terminal/index.ts'
import { programNote } from './advice.ts'
import type { UndoPlan } from './plan.ts'

/**
 * A `dry-run` shows every row. So does a `picker`, which suggests no flags, since it has choices of its own. The others
 * cut long lists, and a `refusal` comes before anything has changed.
 */
export type Occasion = 'dry-run' | 'picker' | 'refusal' | 'done'

const LISTED = 20
const HUNK_LIMIT = { lines: 12, columns: 200 }
const DOUBT = '(?)'
const INDENT = row('', '')
const ONLY = { files: 'files only', conversation: 'conversation only', paths: 'chosen paths only' }
/** These rows are never cut from a list. */
const NEEDS_ATTENTION: readonly UndoRow['fate'][] = ['conflict', 'overwritten', 'stays']

/** `flags` follow each command that the report suggests, so that it reaches the same session. */
export function reportLines(
  plan: UndoPlan,
  report: RevertPreview,
  occasion: Occasion,
  prefix: Prefix,
  flags = '',
): string[] {
  if (!plan.wasInterrupted) return linesOf(plan, report, occasion, prefix, flags)
  return [style('yellow', interruptedNote(plan)), ...linesOf(plan, report, 'done', prefix, flags)]
}

export function interruptedNote({ direction }: UndoPlan): string {
  return `The last ${direction} was interrupted, and has now been finished. This is its report; nothing more is done.`
}

function linesOf(plan: UndoPlan, report: RevertPreview, occasion: Occasion, prefix: Prefix, flags: string): string[] {
  const rows = undoRows(report)
  const plain = rows.filter(({ note, count }) => note === undefined && count === undefined)
  const hidden = new Set(showsAll(occasion) ? [] : plain.slice(LISTED))
  const seeAll = occasion === 'done' ? `${prefix}log --all${flags} lists every file` : '--dry-run lists them all'
  const headline = undoHeadline(report, occasion === 'done' ? 'done' : 'preview')
  return [
    `${style(report.complete ? 'green' : 'yellow', `${headline}:`)} ${subjectOf(plan)}`,
    ...rows.flatMap((each) => (hidden.has(each) ? [] : rowLines(each, occasion))),
    ...(hidden.size > 0 ? [`${INDENT}… and ${hidden.size} more; ${seeAll}`] : []),
    ...(rows.length === 0
      ? [style('dim', `  ${noRowsText(report, plan.only === 'files' || plan.only === 'paths')}`)]
      : []),
    ...(rows.some(({ doubtful }) => doubtful) ? doubtLines(rows, occasion, prefix, flags) : []),
    ...(occasion === 'done' && hasScreen() && rows.some(({ fate }) => fate === 'overwritten')
      ? [style('dim', `  To get back what was overwritten: ${prefix}trash restore PATH${flags}`)]
      : []),
    ...report.notes.map((note) => style('dim', hanging('  ', fileName(note)))),
    ...(occasion === 'picker' ? [] : requestLines(report, occasion, prefix, flags)),
    ...(plan.isBesideProgram && occasion === 'done'
      ? [style('yellow', hanging('  ', programNote(prefix, flags)))]
      : []),
    ...(occasion === 'dry-run' && rows.some(({ count }) => count)
      ? [style('dim', `  belay ${plan.direction} --dry-run --json${flags} lists every file.`)]
      : []),
    ...(occasion === 'dry-run' ? [style('dim', `To do just this, add --expect ${report.token}`)] : []),
  ]
}

function showsAll(occasion: Occasion): boolean {
  return occasion === 'dry-run' || occasion === 'picker'
}

/** How to ask for each kind of change that goes back only on request. */
function requestLines(report: RevertPreview, occasion: Occasion, prefix: Prefix, flags: string): string[] {
  const outside = occasion === 'done' ? `${prefix}undo --outside${flags}` : 'add --outside'
  return [
    ...(report.stays.some(({ reason }) => reason === 'outside')
      ? [`To take back what is outside too: ${outside}`]
      : []),
    ...(offersNaming(report) ? [`To name a file: ${prefix}undo PATH${flags}`] : []),
  ].map((line) => style('dim', `  ${line}`))
}

export function abandonLines({ files, notes = [] }: AbandonReport): string[] {
  const words = { done: 'done', 'not-done': 'not done', unknown: 'unknown' }
  return [
    `${style('yellow', 'Abandoned.')} ${files.length > 0 ? 'This is how far it got with each file:' : 'It had no file left to change.'}`,
    ...groupByFolder(files, { pathOf: ({ path }) => path, kindOf: ({ state }) => state }).map((group) =>
      row(words[group.item.state], groupName(group, group.item.path)),
    ),
    ...notes.map((note) => hanging('  ', fileName(note))),
  ]
}

function subjectOf({ prompt, laterTurns, only }: UndoPlan): string {
  if (!prompt) return only === 'paths' ? ONLY.paths : 'all that was undone'
  const details = [laterTurns > 0 && `and ${count(laterTurns, 'later turn')}`, only && ONLY[only]].filter(Boolean)
  return `${promptLine(prompt)}${details.length > 0 ? ` (${details.join('; ')})` : ''}`
}

function rowLines({ fate, path, count: files, note, doubtful, hunks = [] }: UndoRow, occasion: Occasion): string[] {
  const label = fate !== 'overwritten' ? fate : occasion === 'done' ? 'overwrote' : 'overwrite'
  // The note of what stays names its path, and so do most notes of conflicts.
  const isNamed = files ? note?.includes(` ${path}/`) : note?.startsWith(`${path} `) || note?.startsWith(`${path}:`)
  const name = path && files ? folderLabel(path, files) : path
  const text =
    note === undefined ? (name ?? '') : name === undefined || fate === 'stays' || isNamed ? note : `${name}: ${note}`
  const line = wrappedRow(label, `${fileName(text)}${doubtful ? ` ${DOUBT}` : ''}`)
  return [NEEDS_ATTENTION.includes(fate) ? style('yellow', line) : line, ...hunkLines(hunks, path ?? '', occasion)]
}

function hunkLines(hunks: readonly ConflictHunk[], path: string, occasion: Occasion): string[] {
  if (hunks.length === 0) return []
  const { lines, columns } = showsAll(occasion) ? { lines: Infinity, columns: Infinity } : HUNK_LIMIT
  const key = occasion === 'done' ? '- was there, + has replaced it' : '- is there now, + would replace it'
  const seeAll = occasion === 'done' ? 'the trash has the whole file' : '--dry-run shows them all'
  const more = ({ length }: readonly unknown[]): string[] =>
    length > lines ? [INDENT + style('dim', `… ${count(length - lines, 'more line')}; ${seeAll}`)] : []
  if (hasScreen()) {
    const rows = hunkRows(hunks)
    const drawn = drawDiff(rows.slice(0, lines), { path, indent: INDENT, maxLength: columns })
    return [INDENT + style('dim', key), ...drawn, ...more(rows)]
  }
  const all = hunks.flatMap((hunk) => [`@@ line ${hunk.line}${occasion === 'done' ? '' : `: ${key}`}`, ...signed(hunk)])
  const shown = all.slice(0, lines).map((line) => shorten(line, columns))
  return [...shown.map((line) => INDENT + visible(line)), ...more(all)]
}

/** A hunk for a pipe. */
function signed(hunk: ConflictHunk): string[] {
  return hunkRows([hunk]).flatMap(({ kind, text, ending }) =>
    kind === 'note' ? [] : `${kind === 'added' ? '+' : '-'}${text}${ending ? ` [${ending}]` : ''}`,
  )
}

function doubtLines(rows: readonly UndoRow[], occasion: Occasion, prefix: Prefix, flags: string): string[] {
  const note = `  ${DOUBT} ${DOUBTFUL_NOTE}.`
  if (occasion === 'picker') return [style('dim', note)]
  const doubted = rows.filter(({ doubtful }) => doubtful)
  const ways = [
    doubted.some(({ fate }) => fate !== 'git') && '--keep PATH',
    doubted.some(({ fate }) => fate === 'git') && '--no-git',
  ]
  const options = ways.filter(Boolean).join(' or ')
  const advice =
    occasion === 'done'
      ? [
          `To get it back: ${prefix}trash restore ${ways[0] ? 'PATH' : '.git'}${flags}`,
          `To leave it out: ${prefix}redo${flags}, then the same undo with ${options}`,
        ]
      : [`To leave it out, repeat the command with ${options}`]
  return [note, ...advice.map((line) => `      ${line}`)].map((line) => style('dim', line))
}
