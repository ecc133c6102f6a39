import { readdirSync } from 'node:fs'
import type { Request } from '../../../process/seccomp/index.ts'
import type { Cut, LogSettings } from '../protocol.ts'
import { FileChanges, type Intent } from './files.ts'
import { GitChanges } from './git.ts'
import { HardLinks } from './hard-links.ts'
import { Journal } from './journal.ts'
import type { Change, PendingChanges } from './pending.ts'
import { Places } from './places.ts'
import { Repositories } from './repositories.ts'
import { statsAt } from './save.ts'

type Move = Extract<Request, { from: unknown }>
/** Gathers what one system call is about to change. */
type Begin = (path: string, intent: Intent) => void

/** Where Git LFS and git-annex keep content, in a git folder. */
const LARGE_FILE_STORE = /^.*\/(lfs|annex)\/objects(?=\/)/

/** One log. It turns each system call of its commands into the paths and repositories that the call may change. */
export class Log {
  readonly journal: Journal
  readonly #places: Places
  readonly #repositories: Repositories
  readonly #files: FileChanges
  readonly #git: GitChanges | undefined
  readonly #links: HardLinks

  constructor(settings: LogSettings) {
    this.journal = new Journal(settings)
    this.#places = new Places(settings)
    this.#repositories = new Repositories(this.#places)
    this.#links = new HardLinks(this.#places)
    this.#files = new FileChanges(this.journal, this.#places, settings.limits)
    this.#git = settings.git ? new GitChanges(this.journal, settings.target) : undefined
  }

  /** Saves all that the call is about to change. */
  begin(request: Request, thread: number, now: number): Change[] {
    const changes: Change[] = []
    const begin: Begin = (path, intent) => this.#begin(path, intent, thread, now, changes)
    if ('from' in request) {
      if (request.action === 'link') this.#beginLink(request, begin)
      else this.#beginMove(request, begin)
    } else if (request.action !== 'exec') {
      begin(request.path, request.action)
      if (request.action === 'write' || request.action === 'mode')
        this.#beginOtherLinks(request.path, request.action, begin)
    }
    return changes
  }

  /** Closes the segment. With `pending`, the changes that are still going on begin again in the next. */
  cut(now: number, pending?: PendingChanges): Cut {
    const [files, repositories = []] = [this.#files.finishAll(now), this.#git?.finishAll(now)]
    const cut = this.journal.cut()
    if (!pending) return cut
    for (const change of files) this.#files.carryOver(change)
    for (const change of repositories) this.#git?.carryOver(change)
    for (const change of [...files, ...repositories]) pending.resume(change, now)
    return cut
  }

  #begin(path: string, intent: Intent, thread: number, now: number, changes: Change[]): void {
    const ongoing = this.#files.ongoing(path)
    if (ongoing) return void changes.push(ongoing)
    const git = this.#repositories.at(path)
    if (git && this.#git) {
      for (const name of git.names) changes.push(this.#git.begin(name, thread, now))
      if (intent === 'remove' || intent.startsWith('move')) this.#noteLargeFileLost(path)
      if (!git.foreign) return
      const message = `The repository ${git.foreign} is outside the worktree, so changes to it cannot be undone.`
      this.journal.miss({ path: git.foreign, reason: 'outside-worktree', message }, false)
    }
    const place = git ? 'skipped' : this.#places.of(path)
    const change = place === 'skipped' ? undefined : this.#files.begin(path, place, intent)
    if (change) changes.push(change)
  }

  #beginMove({ action, from, to }: Move, begin: Begin): void {
    const mayMatter = (path: string | undefined): boolean => path !== undefined && this.#places.mayHoldRecorded(path)
    if (!mayMatter(from) && !mayMatter(to)) return
    const isSaved = (path: string): boolean => this.#places.of(path) === 'saved' && !this.#repositories.at(path)
    const moves: [source: string, target: string | undefined, isWithin: boolean][] = []
    for (const [source, target] of action === 'exchange'
      ? [
          [from, to],
          [to, from],
        ]
      : [[from, to]]) {
      if (source)
        for (const name of ['', ...namesUnder(source)])
          moves.push([source + name, target && target + name, name !== ''])
    }
    for (const [source, target] of moves) {
      if (!target) continue
      this.#links.move(source, target)
      this.#places.followMove(source, target)
    }
    // Every source comes first, since in an exchange each path is also a target.
    for (const [source, target, isWithin] of moves)
      begin(source, target && isSaved(target) ? (isWithin ? 'move-within' : 'move') : 'move-out')
    const sources = new Set(moves.map(([source]) => source))
    for (const target of from ? moves.map(([, target]) => target) : [to])
      if (target && !sources.has(target)) begin(target, 'replace')
  }

  #beginLink({ from, to }: Move, begin: Begin): void {
    if (!to) return
    begin(to, 'create')
    if (from && this.#places.of(to) === 'saved' && !this.#repositories.at(to)) this.#links.link(from, to)
  }

  #beginOtherLinks(path: string, intent: 'write' | 'mode', begin: Begin): void {
    const hasOtherLinks = this.#files.hasOtherLinks(path)
    if (!hasOtherLinks && !this.#links.knowsAny) return
    const others = this.#links.othersOf(path)
    for (const other of others) begin(other, intent)
    if (!hasOtherLinks || intent === 'mode' || others.length + 1 >= (statsAt(path)?.nlink ?? 0)) return
    const name = this.#places.nameOf(path)
    const message = `${name} has hard links that are not in the worktree, as in pnpm's store. They keep what was written to it.`
    this.journal.miss({ reason: 'outside-worktree', message }, false)
  }

  /** Git's state does not include this content, and it may be the only copy. */
  #noteLargeFileLost(path: string): void {
    const store = LARGE_FILE_STORE.exec(path)?.[0]
    if (!store || !statsAt(path)?.isFile()) return
    const name = this.#places.nameOf(store)
    const message = `Belay has no copy of what was deleted from ${name}, so that does not come back.`
    this.journal.miss({ path: name, reason: 'git', message }, false)
  }
}

/** The path of everything in a folder, each beginning with a slash. Links are not followed. */
function namesUnder(folder: string): string[] {
  const names: string[] = []
  const visit = (inner: string): void => {
    for (const entry of readdirSync(folder + inner, { withFileTypes: true })) {
      names.push(`${inner}/${entry.name}`)
      // A folder whose name is not UTF-8 cannot be found under that name as text.
      if (entry.isDirectory() && statsAt(`${folder}${inner}/${entry.name}`)) visit(`${inner}/${entry.name}`)
    }
  }
  if (statsAt(folder)?.isDirectory()) visit('')
  return names
}
