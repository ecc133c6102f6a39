import { BelayError, isLinkDown, LINK_DOWN, messageOf, type SessionInfo } from '../../messages/index.ts'
import { PLACE_FINDER } from '../../permissions/index.ts'
import type { RemoteWorkspace } from '../../remote/index.ts'
import { detached, type Scope } from '../../scope/index.ts'
import type { FileSystemRuntime, SnapshotTracker } from '../../snapshot/index.ts'
import { SnapshotService } from '../../snapshot/index.ts'
import { WORKSPACE } from '../../workspace/key.ts'
import { LateFiles } from './late-files.ts'

type Given = RemoteWorkspace | undefined

/** One workspace for all sessions, or a function that gives each its own. With `undefined`, a session works here. */
export type WorkspaceSource = RemoteWorkspace | ((info: SessionInfo) => Given | Promise<Given>)

interface Entry {
  /** The id that the function was asked for. */
  key: string
  workspace: Promise<Given>
  /** Absent until the function has answered. */
  found?: Given
}

/** The remote workspaces of a runtime's sessions. */
export class Workspaces {
  readonly #source: WorkspaceSource | undefined
  /** What the function has given, by session. Forks share their original's. */
  readonly #given = new Map<string, Entry>()

  constructor(source: WorkspaceSource | undefined) {
    this.#source = typeof source === 'function' ? source : checked(source)
  }

  get areUsed(): boolean {
    return this.#source !== undefined
  }

  /** Asks for the workspace of a session that is about to be created. Nothing is remembered until `adopt`. */
  async ask(info: SessionInfo): Promise<Given> {
    const source = this.#source
    if (typeof source !== 'function') return source
    const asking = detached(async () => source({ ...structuredClone(info), id: keyOf(info) }))
    return checked(await asking.catch((error: unknown) => Promise.reject(asLinkError(error))))
  }

  adopt(info: SessionInfo, workspace: RemoteWorkspace): void {
    if (typeof this.#source === 'function')
      this.#given.set(info.id, { key: keyOf(info), workspace: Promise.resolve(workspace), found: workspace })
  }

  /** The workspace of a stored session. It rejects if that is not where the session's files are said to be. */
  async of(info: SessionInfo): Promise<Given> {
    const workspace = await (typeof this.#source === 'function' ? this.#remembered(info) : this.#source)
    if (Boolean(workspace) === Boolean(info.workspace)) return workspace
    if (workspace) {
      const advice = 'Start a new session, or use a runtime without a workspace.'
      throw new BelayError(
        'invalid-worktree',
        `This session was not made in a workspace, and its tools would run here. ${advice}`,
      )
    }
    const advice = 'Name it with --workspace, or in the option workspace.'
    throw new BelayError(
      LINK_DOWN.unreachable,
      `This session's files are in a workspace on ${info.workspace?.host}. ${advice}`,
    )
  }

  /** Gives the function that makes a run's tools and permission checks use the session's workspace, if it has one. */
  async furnishing(info: SessionInfo): Promise<((scope: Scope) => void) | undefined> {
    const workspace = await this.of(info)
    if (!workspace) return undefined
    return (scope) => {
      WORKSPACE.set(scope, workspace.toolsFor(info.id))
      PLACE_FINDER.set(scope, workspace.findPlaces)
    }
  }

  /** The snapshots of a session that has a workspace. That is looked for only when an operation needs it. */
  trackerFor(info: SessionInfo, worktree: string): SnapshotTracker {
    const far = new LateFiles(async () => ((await this.of(info)) as RemoteWorkspace).operationsFor(info.id, worktree))
    const fileSystem = {
      run: async (_, operation, ...args) => (await far.found()).run(operation, args),
      runUndo: async (_, operation, ...args) => (await far.found()).runUndo(operation, args),
    } as FileSystemRuntime
    // Only the far side knows where it keeps the snapshots.
    return { ...new SnapshotService(fileSystem).tracker({ worktree, repository: '' }, info.id), far }
  }

  /** All that this runtime has used. */
  all(): RemoteWorkspace[] {
    if (typeof this.#source !== 'function') return this.#source ? [this.#source] : []
    return [...new Set([...this.#given.values()].flatMap(({ found }) => found ?? []))]
  }

  /** Ends the link that the function gave for a session, unless another session uses it. */
  async release(sessionId: string): Promise<void> {
    const given = this.#given.get(sessionId)
    this.#given.delete(sessionId)
    await this.disconnectUnlessUsed(await given?.workspace.catch(() => undefined))
  }

  async disconnectUnlessUsed(workspace: Given): Promise<void> {
    if (workspace && !this.all().includes(workspace)) await workspace.disconnect()
  }

  /** Ends the links that the function gave. One that was passed in is its owner's to close. */
  async close(): Promise<void> {
    const ending = [...this.#given.values()].map(({ workspace, found }) => {
      const ended = workspace.then((each) => each?.disconnect()).catch(() => {})
      // A function that has yet to answer may never do so.
      return found && ended
    })
    this.#given.clear()
    await Promise.all(ending)
  }

  #remembered(info: SessionInfo): Promise<Given> {
    const key = keyOf(info)
    const known = this.#given.get(info.id) ?? [...this.#given.values()].find((other) => other.key === key)
    const entry: Entry = known ?? { key, workspace: this.ask(info) }
    this.#given.set(info.id, entry)
    // A function that failed is asked again the next time.
    const forget = (): unknown => this.#given.get(info.id) === entry && this.#given.delete(info.id)
    entry.workspace.then((found) => (found ? Object.assign(entry, { found }) : forget()), forget)
    return entry.workspace
  }
}

function keyOf({ id, workspace }: SessionInfo): string {
  return workspace?.sessionId ?? id
}

function checked(given: Given): Given {
  if (given === undefined || typeof given?.toolsFor === 'function') return given
  const advice = 'Pass what connectWorkspace resolves with, or a function that gives that.'
  throw new BelayError('invalid-option', `That is no workspace. ${advice}`)
}

/** A vendor's API that is down is a link that is down: nothing is lost, and it can be asked again. */
function asLinkError(error: unknown): BelayError {
  if (isLinkDown(error)) return error
  return new BelayError(LINK_DOWN.unreachable, `The workspace function failed: ${messageOf(error)}`, { cause: error })
}
