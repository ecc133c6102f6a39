import { groupByFolder, isGitPath, type RestoreResult } from '../../messages/index.ts'
import { fileName, groupName, type Prefix, row, timeOf, wrappedRow } from '../render/words.ts'
import { belay } from '../setup/workspace.ts'
import { style } from '../terminal/index.ts'
import { isSameBatch, type Trashed } from './trash.ts'

const REPLACED_BY = { undo: 'an undo', redo: 'a redo', restore: 'a restore' }

/** The items under a title for each undo, redo or restore. Rows past `limit` are only counted. */
export function trashLines(trash: readonly Trashed[], prefix: Prefix, limit = Infinity): string[] {
  if (trash.length === 0) return ['The trash is empty.']
  const groups = groupByFolder(trash, {
    pathOf: ({ item }) => (isGitPath(item.path) ? undefined : item.path),
    kindOf: ({ item, session }) => `${session.id} ${item.at} ${item.passedOver}`,
  })
  const more = groups.slice(limit).reduce((sum, { items }) => sum + items.length, 0)
  const lines = groups.slice(0, limit).flatMap((group, index) => {
    const each = group.item
    const { id, path, at, why, passedOver } = each.item
    const title = isSameBatch(each, groups[index - 1]?.item)
      ? []
      : [`${timeOf(at)}  replaced or deleted by ${REPLACED_BY[why]}`]
    const remark = isGitPath(path)
      ? " (git's state)"
      : passedOver
        ? ' (an earlier version, from between two calls)'
        : ''
    const label = group.folder ? '' : `${style('dim', fileName(id))}  `
    return [...title, `  ${label}${groupName(group, path)}${remark}`]
  })
  return [
    ...lines,
    ...(more > 0 ? [`… and ${more} more; ${belay()}trash lists them all`] : []),
    ...(groups.some(({ folder }) => folder)
      ? [style('dim', `${belay()}trash --json lists every file, with its id.`)]
      : []),
    style('dim', `To get one back: ${prefix}trash restore PATH, or --id ID`),
  ]
}

export function restoredLines(results: readonly RestoreResult[]): string[] {
  return groupByFolder(results, { pathOf: ({ path }) => path, kindOf: ({ replaced }) => String(replaced) }).flatMap(
    (group) => resultLines(group.item, groupName(group, group.item.path)),
  )
}

function resultLines({ path, replaced, git }: RestoreResult, name: string): string[] {
  const note = replaced ? style('dim', ' (what was there is now in the trash)') : ''
  const rows = git.map(({ outcome, message }) =>
    outcome === 'stays'
      ? style('yellow', wrappedRow('stays', fileName(message)))
      : wrappedRow('git', fileName(message)),
  )
  if (!isGitPath(path)) return [`Restored ${name}${note}`]
  const verb = git.some(({ outcome }) => outcome === 'stays') ? 'Partly restored' : 'Restored'
  return [
    `${verb} git's state in ${fileName(path)}${note}`,
    ...(rows.length > 0 ? rows : [row('git', 'It was already so.')]),
  ]
}
