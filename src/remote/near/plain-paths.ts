// A permission check must know where a path leads, and asking costs a round trip. So a path that a tool has just found
// to have no link on its way is taken to be plain still. The far side checks that before it does the call.

import { posix } from 'node:path'
import type { FoundPlaces } from '../../permissions/index.ts'
import { currentScope, type Scope, ScopeKey } from '../../scope/index.ts'
import type { WorkspacePath } from '../../workspace/index.ts'
import type { OnPath } from '../protocol.ts'

const MAX_REMEMBERED = 5_000

/** Set on a call that was allowed without a look at the far disk. */
const ASSUMED = new ScopeKey<true>()

export class PlainPaths {
  /** Absolute, the oldest first. */
  readonly #known = new Set<string>()

  /** Does a tool's request, with what its permission check has assumed, and learns from where its path has led. */
  async use<Request extends WorkspacePath, Answer extends object>(
    request: Request,
    send: (request: OnPath<Request>) => Promise<Answer>,
  ): Promise<Answer> {
    const { worktree, path } = request
    const absolute = posix.resolve(worktree, path)
    this.#known.delete(absolute)
    const answer = await send({ ...request, ...(ASSUMED.get(currentScope()) && { mustBePlain: true }) })
    if ('path' in answer && absolute === posix.join(worktree, String(answer.path)) && isSimple(path))
      this.#known.add(absolute)
    const [oldest = ''] = this.#known
    if (this.#known.size > MAX_REMEMBERED) this.#known.delete(oldest)
    return answer
  }

  /** The places of paths that are all known to be plain. From then on, the requests of `call` depend on that. */
  assume(call: Scope, worktree: string, paths: readonly string[]): FoundPlaces['places'] | undefined {
    const all = paths.map((path) => posix.resolve(worktree, path))
    if (!paths.every(isSimple) || !all.every((absolute) => this.#known.has(absolute))) return undefined
    ASSUMED.set(call, true)
    return all.map((absolute) => ({ absolute, relative: posix.relative(worktree, absolute) || '.' }))
  }
}

/** What `..` and `~` mean depends on the far side. */
function isSimple(path: string): boolean {
  return !path.startsWith('~') && !path.split('/').includes('..')
}
