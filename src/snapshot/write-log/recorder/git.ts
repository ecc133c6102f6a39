import { randomUUID } from 'node:crypto'
import { statOfProcess } from '../../../process/seccomp/index.ts'
import { headOver } from '../../git-state/head.ts'
import { GitRecorder } from '../../git-state/recorder.ts'
import { childOf, parentOf } from '../../paths.ts'
import type { SnapshotTarget } from '../../port.ts'
import { PATIENCE } from '../../repository/claims.ts'
import { Repository } from '../../repository/repository.ts'
import type { Journal } from './journal.ts'
import type { Change } from './pending.ts'

/** A program that lives on, such as an editor, has let go of a repository once it has not written there for this long. */
const QUIET_MS = 100
const MAX_RECORDERS = 32
/** The commands of every worktree wait while the recorder does, so it does not wait for a suspended process. */
const BRIEF = { ...PATIENCE, suspendedMs: 0 }

const threadId = randomUUID()
/** They outlast a log, so that the next turn need not read the whole index again. The least recently used is first. */
const recorders = new Map<string, { git: GitRecorder; damageLog?: string }>()

interface RepositoryChange extends Change {
  name: string
  writers: Set<number>
  writtenAt: number
}

/** Saves a repository's state when a command first writes in its git folder, and again when the writer has ended. */
export class GitChanges {
  readonly #journal: Journal
  readonly #target: SnapshotTarget
  readonly #open = new Map<string, RepositoryChange>()

  constructor(journal: Journal, target: SnapshotTarget) {
    this.#journal = journal
    this.#target = target
  }

  begin(name: string, thread: number, now: number): Change {
    let change = this.#open.get(name)
    if (!change) {
      const fresh: RepositoryChange = {
        name,
        calls: 0,
        writers: new Set(),
        writtenAt: now,
        tryFinish: (now) => this.#tryFinish(fresh, now),
      }
      this.carryOver(fresh)
      change = fresh
    }
    change.writers.add(thread)
    change.writtenAt = performance.now()
    return change
  }

  /** Takes every After now. Returns the changes that are still going on, for `carryOver`. */
  finishAll(now: number): RepositoryChange[] {
    const open = [...this.#open.values()]
    this.#open.clear()
    for (const { name } of open) this.#capture('git-after', name)
    return open.filter((change) => change.calls > 0 || isHeld(change, now))
  }

  carryOver(change: RepositoryChange): void {
    this.#open.set(change.name, change)
    this.#capture('git-before', change.name)
  }

  #tryFinish(change: RepositoryChange, now: number): boolean {
    if (this.#open.get(change.name) !== change) return true
    if (isHeld(change, now)) return false
    this.#open.delete(change.name)
    this.#capture('git-after', change.name)
    return true
  }

  #capture(at: 'git-before' | 'git-after', path: string): void {
    const { worktree, owner } = this.#target
    this.#journal.guard(path, () => {
      const known = recorderFor(this.#target)
      const { repository } = known.git
      const { id, problems } = repository.use(() => {
        if (repository.objects.damageLog !== known.damageLog) known.git.clearCache()
        known.damageLog = repository.objects.damageLog
        return known.git.captureOne(owner, path)
      })
      const over = headOver(worktree, path.startsWith('../') ? 'file' : childOf(parentOf(path), 'file'))
      this.#journal.store({
        at,
        path,
        time: Date.now(),
        id,
        head: over?.repository === path ? over.head : undefined,
        problems,
      })
    })
  }
}

function isHeld({ writers, writtenAt }: RepositoryChange, now: number): boolean {
  for (const thread of writers) if (statOfProcess(thread)?.ended ?? true) writers.delete(thread)
  return writers.size > 0 && now - writtenAt < QUIET_MS
}

function recorderFor({ repository, worktree }: SnapshotTarget): { git: GitRecorder; damageLog?: string } {
  const known = recorders.get(repository) ?? {
    git: new GitRecorder(new Repository(repository, threadId, BRIEF), worktree),
  }
  recorders.delete(repository)
  recorders.set(repository, known)
  for (const oldest of recorders.keys()) if (recorders.size > MAX_RECORDERS) recorders.delete(oldest)
  return known
}
