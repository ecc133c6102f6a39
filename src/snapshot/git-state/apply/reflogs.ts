// The reflog lines of a step. Each reflog is replaced just before its ref, so after a crash it may be one move ahead.
import { parseReflog, reflogLine, reflogMessageOf } from '../formats/reflog.ts'
import { isObjectId, nullIdOf, resolveRef } from '../formats/refs.ts'
import type { History } from '../objects/history.ts'
import { namesThatDiffer } from '../state/compare.ts'
import { type GitState, headCommitOf, stashCommitOf } from '../state/state.ts'
import type { Edit, Transaction } from './transaction.ts'

/** A commit that is among this many of the latest entries of HEAD's reflog needs no further entry. */
const RECENT_ENTRIES = 50

export interface Move {
  now: GitState
  /** What the step would start from, had nothing of it been applied. */
  from: GitState
  target: GitState
  message: string
}

export function refLogEdits(files: Transaction, { now, from, target, message }: Move, ref: string): Edit[] {
  const name = `logs/${ref}`
  const log = files.read(name)
  if (target.refs[ref] === undefined) return log ? [{ name }] : []
  const [old, fresh] = [from, target].map(({ refs, format }) => resolveRef(refs, refs[ref]) ?? nullIdOf(format))
  const last = parseReflog(log).at(-1)?.to
  const isDue = now.refs[ref] === target.refs[ref] ? last === old && old !== fresh : last !== fresh
  return isDue && old && fresh ? [appended(name, log, reflogLine(old, fresh, message))] : []
}

/**
 * HEAD's reflog records its own move. It also visits each commit whose branch, tag or stash entry goes, because
 * their own reflogs go with them, and `git gc` keeps only what a ref or reflog names.
 */
export function headLogEdits(files: Transaction, history: History, { now, from, target, message }: Move): Edit[] {
  const log = files.read('logs/HEAD')
  const entries = parseReflog(log).slice(-RECENT_ENTRIES)
  const [old = '', fresh = ''] = [from, target].map((state) => headCommitOf(state) ?? nullIdOf(state.format))
  const last = entries.at(-1)
  const isMoving = now.head !== target.head || headCommitOf(now) !== headCommitOf(target)
  const isLogged = last?.from === old && last.to === fresh && last.message === reflogMessageOf(message)
  const isDue = isMoving ? !isLogged : old !== fresh && last?.to === old && last.from === fresh
  const start = isDue ? old : fresh

  const refs = namesThatDiffer(now.refs, target.refs).filter((ref) => !target.refs[ref] || ref.startsWith('refs/tags/'))
  const stashes = now.stash.filter((entry) => !target.stash.includes(entry))
  const leaving = [
    ...refs.map((ref) => [ref, now.refs[ref]]),
    ...stashes.map((entry) => ['a stash', stashCommitOf(entry)]),
  ]
  const named = leaving.filter(([, id]) => isObjectId(id))
  const commits = history.lookUp(named.map(([, id]) => `${id}^{commit}`))
  const kept = new Set([old, fresh, ...entries.map(({ to }) => to)])
  let lines = ''
  commits.forEach((commit, at) => {
    if (!commit || kept.has(commit)) return
    kept.add(commit)
    lines += reflogLine(start, commit, `${message}: keeping ${named[at]?.[0]}`) + reflogLine(commit, start, message)
  })
  if (isDue && (isObjectId(old) || isObjectId(fresh))) lines += reflogLine(old, fresh, message)
  return lines ? [appended('logs/HEAD', log, lines)] : []
}

function appended(name: string, log: Buffer | undefined, lines: string): Edit {
  const text = (log?.toString('latin1') ?? '').replace(/[^\n]$/, '$&\n')
  return { name, data: Buffer.from(text + lines, 'latin1') }
}
