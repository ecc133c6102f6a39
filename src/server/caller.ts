import { createHash, timingSafeEqual } from 'node:crypto'
import { realpathSync, statSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { BelayError, type SessionInfo } from '../messages/index.ts'
import type { Runtime } from '../session/index.ts'
import type { AppOptions, Grant } from './options.ts'

type Workspace = Runtime['workspace']

/** The sender of a request, and the sessions and folders that they may reach. */
export class Caller {
  readonly metadata: Grant['metadata']
  /**
   * A real path. Where sessions work in remote workspaces it is a path there, and is taken as it is written: who sees a
   * session must not depend on whether its workspace is up.
   */
  readonly root: string | undefined
  readonly #workspace: Workspace

  constructor({ metadata, root }: Grant, workspace: Workspace) {
    this.metadata = metadata
    this.#workspace = workspace
    this.root = root === undefined ? undefined : workspace ? farRoot(root, workspace) : withoutLinks(resolve(root))
  }

  /**
   * Whether the caller may see a session. The store may also hold other users' sessions, and those of other folders.
   */
  sees(info: SessionInfo): boolean {
    const owns = Object.entries(this.metadata).every(([key, value]) => isDeepStrictEqual(info.metadata[key], value))
    return owns && this.#reaches(info)
  }

  /** Whether the caller may change what is at a real path, on the machine that has the session's worktree. */
  mayChange(info: SessionInfo, place: string): boolean {
    if (this.root === undefined) return true
    // A workspace function may leave a session on this machine, where the root has yet to be resolved.
    return isWithin(this.#workspace && !info.workspace ? withoutLinks(this.root) : this.root, place)
  }

  /** The path of a folder under the root. Only the far side can resolve a far one, so `checkNew` must follow. */
  worktree(path: string): string {
    if (this.root === undefined) throw new BelayError('outside-root', 'This server has no root. Leave worktree out.')
    const real = this.#workspace ? resolve(this.root, path) : withoutLinks(resolve(this.root, path))
    if (isWithin(this.root, real)) return real
    throw new BelayError('outside-root', `The worktree ${path} is outside ${this.root}. Choose a folder under it.`)
  }

  /** Refuses a new session whose worktree has turned out to be outside the root. */
  readonly checkNew = (info: SessionInfo): void => {
    if (this.#reaches(info)) return
    const message = `A symbolic link leads the worktree out of ${this.root}. Choose a real folder under it.`
    throw new BelayError('outside-root', message)
  }

  #reaches(info: SessionInfo): boolean {
    const { worktree, workspace } = info
    if (worktree === undefined || this.root === undefined) return true
    // The same path on the other side of a link is another folder. A function may place a session on either side.
    if (typeof this.#workspace !== 'function' && Boolean(workspace) !== Boolean(this.#workspace)) return false
    // A far worktree is stored as its real path.
    return this.mayChange(info, workspace ? worktree : withoutLinks(worktree))
  }
}

function farRoot(root: string, workspace: NonNullable<Workspace>): string {
  if (isAbsolute(root)) return resolve(root)
  if (typeof workspace !== 'function') return resolve(workspace.root, root)
  throw new BelayError('invalid-option', `The root ${root} is a folder in each workspace. Give its absolute path.`)
}

export type Identify = (request: Request) => Promise<Caller>

export function identifier({ token, authorize, root, runtime: { workspace } }: AppOptions): Identify {
  if (root !== undefined && workspace) farRoot(root, workspace)
  else if (root !== undefined && !statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new BelayError('invalid-option', `The root ${root} is not a folder. Create it first.`)
  }
  if (authorize) {
    return async (request) => {
      const grant = await authorize(request)
      if (!grant) throw new BelayError('unauthorized', 'The request is not authorized. Sign in, and try again.')
      return new Caller({ metadata: ownerOf(grant), root: grant.root ?? root }, workspace)
    }
  }
  if (!token) throw new BelayError('invalid-option', 'createApp needs a token or authorize: its callers run tools.')
  if (!/^[!-~]+$/.test(token)) {
    throw new BelayError('invalid-option', 'A token goes in a header, so it must be printable ASCII without spaces.')
  }
  const expected = digest(token)
  const owner = new Caller({ metadata: {}, root }, workspace)
  return async ({ headers }) => {
    const given = /^Bearer +(.+)$/i.exec(headers.get('authorization') ?? '')?.[1] ?? ''
    if (timingSafeEqual(digest(given), expected)) return owner
    throw new BelayError('unauthorized', 'The token is missing or wrong. Send "Authorization: Bearer TOKEN".')
  }
}

/** Refuses empty metadata, which would match every user's sessions. */
function ownerOf({ metadata }: Grant): Grant['metadata'] {
  const stored: Grant['metadata'] = JSON.parse(JSON.stringify(metadata ?? {}))
  const values = Object.keys(metadata ?? {}).map((key) => stored[key])
  if (values.some((value) => value !== null && value !== '') && !values.includes(undefined)) return stored
  const advice = 'Return metadata that names the user, such as { user: id }, or nothing to refuse.'
  throw new BelayError('invalid-grant', `authorize gave metadata that is empty or has an undefined value. ${advice}`)
}

/** Digests all have the same length, so comparing them does not reveal the length of the token. */
function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest()
}

/** Resolves as much of an absolute path as exists. */
function withoutLinks(path: string): string {
  try {
    return realpathSync.native(path)
  } catch {
    return dirname(path) === path ? path : join(withoutLinks(dirname(path)), basename(path))
  }
}

function isWithin(root: string, path: string): boolean {
  const way = relative(root, path)
  return way.split(sep)[0] !== '..' && !isAbsolute(way)
}
