import { createHash, timingSafeEqual } from 'node:crypto'
import { realpathSync, statSync } from 'node:fs'
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import { BelayError, type SessionInfo } from '../messages/index.ts'
import type { AppOptions, Grant } from './options.ts'

/** The sender of a request, and the sessions and folders that they may reach. */
export class Caller {
  readonly metadata: Grant['metadata']
  /** A real path, with symbolic links resolved. */
  readonly root: string | undefined

  constructor({ metadata, root }: Grant) {
    this.metadata = metadata
    this.root = root === undefined ? undefined : withoutLinks(resolve(root))
  }

  /**
   * Whether the caller may see a session. The store may also hold other users' sessions, and those of other folders.
   */
  sees({ metadata, worktree }: SessionInfo): boolean {
    const owns = Object.entries(this.metadata).every(([key, value]) => isDeepStrictEqual(metadata[key], value))
    if (!owns || worktree === undefined || this.root === undefined) return owns
    return isWithin(this.root, withoutLinks(worktree))
  }

  /** Whether the caller may change what is at an absolute path. A link at its end is replaced, and not followed. */
  mayChange(path: string): boolean {
    return this.root === undefined || isWithin(this.root, join(withoutLinks(dirname(path)), basename(path)))
  }

  /** The real path of a folder under the root. */
  worktree(path: string): string {
    if (this.root === undefined) throw new BelayError('outside-root', 'This server has no root. Leave worktree out.')
    const real = withoutLinks(resolve(this.root, path))
    if (isWithin(this.root, real)) return real
    throw new BelayError('outside-root', `The worktree ${path} is outside ${this.root}. Choose a folder under it.`)
  }
}

export type Identify = (request: Request) => Promise<Caller>

export function identifier({ token, authorize, root }: AppOptions): Identify {
  if (root !== undefined && !statSync(root, { throwIfNoEntry: false })?.isDirectory()) {
    throw new BelayError('invalid-option', `The root ${root} is not a folder. Create it first.`)
  }
  if (authorize) {
    return async (request) => {
      const grant = await authorize(request)
      if (!grant) throw new BelayError('unauthorized', 'The request is not authorized. Sign in, and try again.')
      return new Caller({ metadata: ownerOf(grant), root: grant.root ?? root })
    }
  }
  if (!token) throw new BelayError('invalid-option', 'createApp needs a token or authorize: its callers run tools.')
  if (!/^[!-~]+$/.test(token)) {
    throw new BelayError('invalid-option', 'A token goes in a header, so it must be printable ASCII without spaces.')
  }
  const expected = digest(token)
  const owner = new Caller({ metadata: {}, root })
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
export function withoutLinks(path: string): string {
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
