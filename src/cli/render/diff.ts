import { type FileDiff, type Grouped, groupByFolder, summaryOf, type Uncovered } from '../../messages/index.ts'
import type { Changes } from '../history/changes.ts'
import { type Style, style, visible } from '../terminal/index.ts'
import { count, fileName, groupName, hanging, type Prefix, row } from './words.ts'

const COLOURS: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'dim', '\\': 'dim' }
const HEADER = /^--- [^\n]*\n\+\+\+ [^\n]*\n/m

/** As in "3 files, +40 -7". */
export function changesLine(files: readonly FileDiff[]): string {
  return `${count(files.length, 'file')}, ${tally(summaryOf(files))}`
}

/** What follows a diff: its total, the files whose content it leaves out, and what undo cannot take back. */
export function totalLines({ files, outside, uncovered }: Changes, all: boolean, prefix: Prefix): string[] {
  const none = all ? 'The session has changed no files' : 'The last turn changed no files'
  const covered = `${outside.length > 0 ? ' in the folder' : ''}${uncovered.length > 0 ? ' that undo covers' : ''}`
  const elsewhere = groupByFolder(outside, { pathOf: ({ path }) => path, kindOf: ({ status }) => status }).map(
    (group) => row(group.item.status, groupName(group, group.item.path)),
  )
  const hidden = grouped(files.filter((diff) => diff.private)).map((group) =>
    row(group.item.status, groupName(group, group.item.file)),
  )
  return [
    files.length > 0
      ? changesLine(files)
      : `${none}${covered}.${all ? '' : ` ${prefix}diff --all shows the whole session.`}`,
    ...(hidden.length > 0 ? ['Left out of the diff, since ignored files may hold secrets:', ...hidden] : []),
    ...(elsewhere.length > 0 ? ['Changed outside the folder, and left out of the diff:', ...elsewhere] : []),
    ...uncoveredLines(uncovered),
  ]
}

/** Messages past `limit` are only counted. */
export function uncoveredLines(uncovered: readonly Uncovered[], limit = Infinity): string[] {
  const messages = [...new Set(uncovered.map(({ message }) => message))]
  if (messages.length === 0) return []
  return [
    style('yellow', 'Not covered by undo:'),
    ...messages.slice(0, limit).map((message) => hanging('  ', fileName(message))),
    ...(messages.length > limit ? [`  … and ${messages.length - limit} more; belay log lists them all`] : []),
  ]
}

/** For people: a title for each file, and its changes in colour. A crowded folder, and lines past `limit`, are only counted. */
export function diffLines(files: readonly FileDiff[], limit = { lines: Infinity, columns: Infinity }): string[] {
  let room = limit.lines
  return grouped(withContent(files)).flatMap((group) => {
    const { item: diff, items, folder } = group
    if (folder) {
      const title = `${style('bold', groupName(group, diff.file))} ${diff.status}, ${tally(summaryOf(items))}`
      return [title, style('dim', '… belay diff | less shows them all'), '']
    }
    const lines = diff.patch.replace(HEADER, '').split(/\r?\n/).slice(0, -1)
    const shown = lines.slice(0, room)
    room -= shown.length
    return [
      `${style('bold', fileName(diff.file))} ${diff.status}, ${tally(diff)}`,
      ...shown.map((line) => diffLine(line.length > limit.columns ? `${line.slice(0, limit.columns)}…` : line)),
      ...(shown.length < lines.length ? [style('dim', `… ${count(lines.length - shown.length, 'more line')}`)] : []),
      '',
    ]
  })
}

export function diffLine(line: string): string {
  const colour = COLOURS[line.charAt(0)]
  return colour ? style(colour, visible(line)) : visible(line)
}

/** For programs: unified diffs. A pipe may still end in a terminal, so only line endings pass unescaped. */
export function patchText(files: readonly FileDiff[]): string {
  return withContent(files)
    .map(({ patch }) => patch.split('\r\n').map(visible).join('\r\n'))
    .join('')
}

/** A private file's diff gives only its sizes, which is not a patch. */
function withContent(files: readonly FileDiff[]): FileDiff[] {
  return files.filter((diff) => !diff.private)
}

function grouped(files: readonly FileDiff[]): Grouped<FileDiff>[] {
  return groupByFolder(files, { pathOf: ({ file }) => file, kindOf: ({ status }) => status })
}

function tally({ additions, deletions }: Pick<FileDiff, 'additions' | 'deletions'>): string {
  return `${style('green', `+${additions}`)} ${style('red', `-${deletions}`)}`
}
