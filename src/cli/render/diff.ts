import {
  type ChangeSummary,
  diffRows,
  type FileDiff,
  type Grouped,
  groupByFolder,
  summaryOf,
  type Uncovered,
  visible,
} from '../../messages/index.ts'
import type { Changes } from '../history/changes.ts'
import { belay } from '../setup/workspace.ts'
import { style } from '../terminal/index.ts'
import { drawDiff } from './code/draw-diff.ts'
import { count, fileName, groupName, hanging, type Prefix, row } from './words.ts'

const NO_LIMIT = { files: Infinity, lines: Infinity, columns: Infinity }
const seeAll = (): string => `${belay()}diff | less shows them all`

/** As in "3 files, +40 -7". */
export function changesLine(total: ChangeSummary): string {
  return `${count(total.files, 'file')}, ${tally(total)}`
}

/** What follows a diff: its total, the files whose content it leaves out, and what undo cannot take back. */
export function totalLines({ files, named, outside, uncovered }: Changes, all: boolean, prefix: Prefix): string[] {
  const none = `${all ? 'The session has changed' : 'The last turn changed'} no ${named.length > 0 ? 'such ' : ''}files`
  const covered = `${outside.length > 0 ? ' in the folder' : ''}${uncovered.length > 0 ? ' that undo covers' : ''}`
  const elsewhere = groupByFolder(outside, { pathOf: ({ path }) => path, kindOf: ({ status }) => status }).map(
    (group) => row(group.item.status, groupName(group, group.item.path)),
  )
  const hidden = grouped(files.filter((diff) => diff.private)).map((group) =>
    row(group.item.status, groupName(group, group.item.file)),
  )
  return [
    files.length > 0
      ? changesLine(summaryOf(files))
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
    ...(messages.length > limit ? [`  … and ${messages.length - limit} more; ${belay()}log lists them all`] : []),
  ]
}

/**
 * For people: a title for each file, and its changes with line numbers, a file at a time. A crowded folder, and what is past
 * `limit`, are only counted.
 */
export async function* diffLines({ files, inFull, named }: Changes, limit = NO_LIMIT): AsyncGenerator<string[]> {
  const groups = grouped(withContent(files), named)
  const listed = groups.slice(0, limit.files)
  const diffs = inFull(listed.flatMap(({ item, folder }) => (folder ? [] : item)))
  let room = limit.lines
  for (const group of listed) {
    const { item, items, folder } = group
    const title = `${style('bold', groupName(group, item.file))} ${item.status}, ${tally(summaryOf(items))}`
    if (folder) {
      yield [title, style('dim', `… ${seeAll()}`), '']
      continue
    }
    const diff: FileDiff = room > 0 ? (await diffs.next()).value : item
    const lines = diff.omitted ? [] : diffRows(diff.patch)
    const shown = lines.slice(0, room)
    room -= shown.length
    yield [
      title,
      ...drawDiff(shown, { path: item.file, maxLength: limit.columns }),
      ...(shown.length < lines.length ? [style('dim', `… ${count(lines.length - shown.length, 'more line')}`)] : []),
      ...(diff.omitted ? [style('dim', '… name this file to see its diff')] : []),
      '',
    ]
  }
  const more = groups.slice(listed.length).reduce((sum, { items }) => sum + items.length, 0)
  if (more > 0) yield [style('dim', `… ${count(more, 'more file')}; ${seeAll()}`), '']
}

/**
 * For programs: unified diffs. A pipe may still end in a terminal, so unless `exact`, control characters other than line
 * endings are spelled out. `warn` is told of each file whose change the patch would not make.
 */
export async function* patchTexts(
  { files, inFull }: Changes,
  { exact, warn }: { exact: boolean; warn(message: string): void },
): AsyncGenerator<string> {
  for await (const { file, patch } of inFull(withContent(files))) {
    const text = exact ? patch : patch.split('\r\n').map(visible).join('\r\n')
    if (text !== patch)
      warn(`Control characters in ${fileName(file)} are spelled out. For a patch that applies, redirect to a file.`)
    if (!/^@@ /m.test(patch)) warn(`The patch leaves out ${fileName(file)}, since its change has no lines of text.`)
    yield text
  }
}

/** A private file's diff gives only its sizes, which is not a patch. */
function withContent(files: readonly FileDiff[]): FileDiff[] {
  return files.filter((diff) => !diff.private)
}

function grouped(files: readonly FileDiff[], opened?: string[]): Grouped<FileDiff>[] {
  return groupByFolder(files, { pathOf: ({ file }) => file, kindOf: ({ status }) => status, opened })
}

function tally({ additions, deletions }: Pick<FileDiff, 'additions' | 'deletions'>): string {
  return `${style('green', `+${additions}`)} ${style('red', `-${deletions}`)}`
}
