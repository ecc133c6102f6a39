// Turns the difference between two states into edits of files.
import { ancestorsOf } from '../../paths.ts'
import { withoutPackedRefs } from '../formats/refs.ts'
import type { History } from '../objects/history.ts'
import type { Blobs } from '../state/blobs.ts'
import { namesThatDiffer, same } from '../state/compare.ts'
import { type Files, type GitState, stashCommitOf } from '../state/state.ts'
import { indexBytesOf, stashLogOf } from './content.ts'
import { headLogEdits, type Move, refLogEdits } from './reflogs.ts'
import type { Edit, Transaction } from './transaction.ts'

/** Every file that a step may touch, in either direction. */
export function filesOfStep(from: GitState, to: GitState): string[] {
  const refs = [...namesThatDiffer(from.refs, to.refs), 'refs/stash', 'HEAD']
  const files = [...namesThatDiffer(from.settings, to.settings), ...namesThatDiffer(from.operation, to.operation)]
  return [...refs, ...refs.map((ref) => `logs/${ref}`), ...files, 'index', 'packed-refs', 'shallow']
}

/** `stepRefs` are the refs that the step moves. Their reflogs may need a line even if they are in place already. */
export function editsFor(
  { files, blobs, history }: { files: Transaction; blobs: Blobs; history: History },
  move: Move,
  stepRefs: readonly string[],
): Edit[] {
  const { now, target } = move
  const line = (value: string | undefined): Buffer | undefined => (value ? Buffer.from(`${value}\n`) : undefined)
  const fileEdits = (old: Files, fresh: Files): Edit[] =>
    namesThatDiffer(old, fresh).map((name) => ({
      name,
      data: fresh[name] && blobs.get(fresh[name].hash),
      mode: fresh[name]?.mode,
    }))

  const edits = [...fileEdits(now.settings, target.settings), ...fileEdits(now.operation, target.operation)]
  for (const ref of stepRefs) {
    const own = now.refs[ref] === target.refs[ref] ? [] : [{ name: ref, data: line(target.refs[ref]) }]
    const log = refLogEdits(files, move, ref)
    edits.push(...(target.refs[ref] ? [...log, ...own] : [...own, ...log]))
  }
  if (!same(now.stash, target.stash)) {
    const top = target.stash.at(-1)
    edits.push({ name: 'logs/refs/stash', data: top ? stashLogOf(target) : undefined })
    edits.push({ name: 'refs/stash', data: line(top && stashCommitOf(top)) })
  } else if (target.stash.length > 0 && !same(move.from.stash, target.stash) && !hasStashRef(files)) {
    edits.push({ name: 'refs/stash', data: line(stashCommitOf(target.stash.at(-1) ?? '')) })
  }
  if (!same(now.index, target.index))
    edits.push({ name: 'index', data: indexBytesOf(blobs, target, files.folderOf('index').root) })
  if (now.head !== target.head) edits.push({ name: 'HEAD', data: line(target.head) })

  // Deletions come first, since a file may have to make way for a folder. A deleted ref leaves `packed-refs` before
  // its own file goes, so that an older packed value never shows.
  const deletions = edits.filter(({ data }) => !data)
  const deleted = new Set(deletions.map(({ name }) => name))
  const packed = deleted.size > 0 ? files.read('packed-refs') : undefined
  const unpacked = packed && withoutPackedRefs(packed, deleted)
  const packing = packed && unpacked && !unpacked.equals(packed) ? [{ name: 'packed-refs', data: unpacked }] : []
  const all = [...headLogEdits(files, history, move), ...packing, ...deletions, ...edits.filter(({ data }) => data)]
  // A reflog behind a link is left out, since it has no meaning and the link may lead anywhere.
  const isBehindLink = (name: string): boolean =>
    files.folderOf(name).isBlocked(name) && !ancestorsOf(name).some((parent) => deleted.has(parent))
  return all.filter(({ name }) => !name.startsWith('logs/') || !isBehindLink(name))
}

/** A crash can leave the stash's reflog written and its ref not yet created. */
function hasStashRef(files: Transaction): boolean {
  return files.read('refs/stash') !== undefined || files.read('packed-refs')?.includes(' refs/stash\n') === true
}
