// An undo can reach beyond its worktree: to the rest of a repository, and to that repository's git state.
import { isAbsolute } from 'node:path'
import type {
  Message,
  PatchPart,
  RestoreResult,
  RevertOptions,
  RevertPreview,
  SessionInfo,
  UnrevertOptions,
} from '../messages/index.ts'
import { appliedPatches, BelayError, boundaryOf, isGitPath, patchesIn, pathsOf, splitAt } from '../messages/index.ts'
import type { Session } from '../session/index.ts'
import type { Caller } from './caller.ts'

const MAX_NAMED = 5

/** A request, with what the server has left out of it. */
interface Confined {
  options: RevertOptions
  leftOut: string[]
  /** False where the session has recorded nothing beyond the root, so that no plan can reach there. */
  needsCheck: boolean
}

/**
 * A session's undo, for a caller who may change nothing outside their root. What an undo would only take along is left
 * out and named in its report. What the caller names, and what cannot be left out, is refused.
 */
export class ConfinedUndo {
  readonly #session: Session
  readonly #caller: Caller
  readonly #info: SessionInfo

  static async of(session: Session, caller: Caller): Promise<ConfinedUndo> {
    return new ConfinedUndo(session, caller, await session.info())
  }

  private constructor(session: Session, caller: Caller, info: SessionInfo) {
    this.#session = session
    this.#caller = caller
    this.#info = info
  }

  async previewRevert(asked: RevertOptions): Promise<RevertPreview> {
    const { options, leftOut } = await this.#confine(asked)
    return withNote(await this.#checkedPreview(options), leftOut)
  }

  async revert(asked: RevertOptions): Promise<RevertPreview> {
    const confined = await this.#confine(asked)
    const { leftOut } = confined
    // The library would take what is left out here for the caller's own choice.
    if (asked.strict && leftOut.length > 0) {
      throw new BelayError(
        'undo-incomplete',
        `Nothing was changed, as the undo would not be complete. ${noteOn(leftOut)}`,
      )
    }
    return withNote((await this.#session.revert(await this.#pinned(confined))).report, leftOut)
  }

  previewUnrevert(options: UnrevertOptions): Promise<RevertPreview> {
    return this.#checkedPreview(options)
  }

  async unrevert(asked: UnrevertOptions): Promise<RevertPreview> {
    return (await this.#session.unrevert(await this.#pinned(await this.#confine(asked)))).report
  }

  /** An item from outside the root is refused even with `to`, which would let the caller read it. */
  async restoreFromTrash(id: string, to: string | undefined): Promise<RestoreResult> {
    const item = (await this.#session.trash()).find((item) => item.id === id)
    if (!item) {
      throw new BelayError(
        'trash-not-found',
        `The trash has no item ${JSON.stringify(id)}. List the trash for its ids.`,
      )
    }
    refuse([...(await this.#recordedBeyond([item.path])), ...(await this.#beyond([to ?? item.path]))])
    return this.#session.restoreFromTrash(id, { to })
  }

  async #confine(options: RevertOptions): Promise<Confined> {
    const { messageId, partId, only, paths, keep = [], outside = false, git = true } = options
    if (this.#caller.root === undefined) return { options, leftOut: [], needsCheck: false }
    refuse(await this.#recordedBeyond(paths ?? []))
    const messages = await this.#session.messagesForUndo(options)
    // A turn that is still running may yet record something.
    const isIdle = (await this.#session.status()).type === 'idle'
    const needsCheck = !isIdle || (await this.#recordedBeyond(patchesIn(messages).flatMap(pathsOf))).length > 0
    if (!needsCheck || messageId === undefined || paths || only === 'conversation') {
      return { options, leftOut: [], needsCheck }
    }
    const isAsked = (path: string): boolean => !keep.includes(path) && (isGitPath(path) ? git : outside)
    const leftOut = await this.#recordedBeyond(
      patchesFrom(messages, messageId, partId).flatMap(pathsOf).filter(isAsked),
    )
    return { options: { ...options, keep: [...keep, ...leftOut] }, leftOut, needsCheck }
  }

  /** Checks the plan, and adds its token, so that the plan that was checked is the one that is carried out. */
  async #pinned({ options, needsCheck }: Confined): Promise<RevertOptions> {
    if (!needsCheck) return options
    const { token } = await this.#checkedPreview(options)
    return { ...options, expect: options.expect ?? token }
  }

  /** A pending undo that was made elsewhere may hold paths beyond the root, which a redo or a later undo writes again. */
  async #checkedPreview(options: RevertOptions): Promise<RevertPreview> {
    const report = await this.#session.previewRevert(options)
    const repositories = report.git.flatMap(({ repository, outcome }) => (outcome === 'stays' ? [] : repository))
    refuse(await this.#recordedBeyond([...report.restored, ...report.merged, ...report.conflicts, ...repositories]))
    return report
  }

  /** A plain path in the worktree needs no look at the disk, because an undo follows no link there. */
  #recordedBeyond(paths: readonly string[]): Promise<string[]> {
    const mayLeave = (path: string): boolean => isAbsolute(path) || isGitPath(path) || path.split('/').includes('..')
    return this.#beyond([...new Set(paths)].filter(mayLeave))
  }

  async #beyond(paths: readonly string[]): Promise<string[]> {
    if (this.#info.worktree === undefined || this.#caller.root === undefined || paths.length === 0) return []
    const places = await this.#session.placesChangedAt(paths)
    return paths.filter((_, index) => !places[index]?.every((place) => this.#caller.mayChange(this.#info, place)))
  }
}

/** The patches that an undo from this point is about. The prompt may be gone, and its patches held by another message. */
function patchesFrom(messages: Message[], messageId: string, partId: string | undefined): PatchPart[] {
  const holder =
    messages.find(({ id }) => id === messageId) ??
    messages.find((message) => message.parts.some((part) => 'movedFrom' in part && part.movedFrom === messageId))
  const boundary = boundaryOf(messages, { messageId: holder?.id ?? messageId, partId })
  return appliedPatches(splitAt(messages, boundary).undone)
}

function refuse(beyond: readonly string[]): void {
  if (beyond.length > 0) throw new BelayError('outside-root', `Nothing was changed. ${noteOn(beyond)}`)
}

function withNote(report: RevertPreview, leftOut: readonly string[]): RevertPreview {
  return leftOut.length > 0 ? { ...report, notes: [noteOn(leftOut), ...report.notes] } : report
}

function noteOn(beyond: readonly string[]): string {
  const paths = [...new Set(beyond)]
  const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : ''
  const named = paths.slice(0, MAX_NAMED).join(', ') + more
  return `This server changes nothing outside its root, so it cannot change ${named}. The belay command on its machine can.`
}
