import { isGitPath, type RestoreResult } from '../../messages/index.ts'
import { fileName, type Prefix, row, timeOf, wrappedRow } from '../render/words.ts'
import { style } from '../terminal/index.ts'
import { isSameBatch, type Trashed } from './trash.ts'

const REPLACED_BY = { undo: 'an undo', redo: 'a redo', restore: 'a restore' }

/** The items under a title for each undo, redo or restore. Items past `limit` are only counted. */
export function trashLines(trash: readonly Trashed[], prefix: Prefix, limit = Infinity): string[] {
  if (trash.length === 0) return ['The trash is empty.']
  const lines = trash.slice(0, limit).flatMap((each, index) => {
    const { id, path, at, why, passedOver } = each.item
    const title = isSameBatch(each, trash[index - 1])
      ? []
      : [`${timeOf(at)}  replaced or deleted by ${REPLACED_BY[why]}`]
    const remark = isGitPath(path)
      ? " (git's state)"
      : passedOver
        ? ' (an earlier version, from between two calls)'
        : ''
    return [...title, `  ${style('dim', fileName(id))}  ${fileName(path)}${remark}`]
  })
  return [
    ...lines,
    ...(trash.length > limit ? [`… and ${trash.length - limit} more; belay trash lists them all`] : []),
    style('dim', `To get one back: ${prefix}trash restore PATH, or --id ID`),
  ]
}

export function restoredLines({ path, replaced, git }: RestoreResult): string[] {
  const note = replaced ? style('dim', ' (what was there is now in the trash)') : ''
  const rows = git.map(({ outcome, message }) =>
    outcome === 'stays'
      ? style('yellow', wrappedRow('stays', fileName(message)))
      : wrappedRow('git', fileName(message)),
  )
  if (!isGitPath(path)) return [`Restored ${fileName(path)}${note}`]
  const verb = git.some(({ outcome }) => outcome === 'stays') ? 'Partly restored' : 'Restored'
  return [
    `${verb} git's state in ${fileName(path)}${note}`,
    ...(rows.length > 0 ? rows : [row('git', 'It was already so.')]),
  ]
}
