import { type FileDiff, summaryOf } from '../../messages/index.ts'
import { type Style, style, visible } from '../terminal/index.ts'
import { count, fileName } from './words.ts'

const COLOURS: Record<string, Style> = { '+': 'green', '-': 'red', '@': 'dim', '\\': 'dim' }
const HEADER = /^--- [^\n]*\n\+\+\+ [^\n]*\n/m

/** As in "3 files, +40 -7". */
export function changesLine(files: readonly FileDiff[]): string {
  return `${count(files.length, 'file')}, ${tally(summaryOf(files))}`
}

export function noChanges(all: boolean, command: string): string {
  return all
    ? 'The session has changed no files.'
    : `The last turn changed no files. ${command} --all shows the whole session.`
}

/** For people: a title for each file, and its changes in colour. Lines past `limit` are only counted. */
export function diffLines(files: readonly FileDiff[], limit = { lines: Infinity, columns: Infinity }): string[] {
  let room = limit.lines
  return files.flatMap((diff) => {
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
  return files.map(({ patch }) => patch.split('\r\n').map(visible).join('\r\n')).join('')
}

function tally({ additions, deletions }: Pick<FileDiff, 'additions' | 'deletions'>): string {
  return `${style('green', `+${additions}`)} ${style('red', `-${deletions}`)}`
}
