import { homedir } from 'node:os'
import { isAbsolute, posix, relative, resolve, sep } from 'node:path'
import { isInGit } from '../../messages/index.ts'
import { type Scope, ScopeKey } from '../../scope/index.ts'
import { configPathsIn, PROJECT_CONFIG_FOLDER, personalConfigFolder } from '../configuration.ts'
import { below, followLinks } from '../links.ts'
import type { PermissionRequest } from '../request.ts'
import type { Subject } from './subject.ts'

/** One place that a path may mean, with forward slashes. */
interface Place {
  absolute: string
  /** Relative to the worktree. */
  relative: string
}

export interface FoundPlaces {
  /** Each path as it is written, and where its symlinks lead. */
  places: Place[]
  /** What `~` stands for there. */
  home: string
}

/**
 * Looks at the disk that has the worktree. `call` is given if that reaches the paths only through the workspace, which
 * may then answer from memory, and check the answer as it does the call.
 */
export type PlaceFinder = (worktree: string, paths: readonly string[], call?: Scope) => Promise<FoundPlaces>

/** Set on a run whose files are on another machine. */
export const PLACE_FINDER = new ScopeKey<PlaceFinder>()

/**
 * Whether a call says what it writes, and all of that is in the worktree. Files in `.git` do not count, since they run
 * code, and neither does Belay's configuration, which grants permissions.
 */
export async function editsInsideWorktree(
  { writes, worktree }: PermissionRequest,
  find: PlaceFinder = findLocalPlaces,
): Promise<boolean> {
  if (!writes?.length) return false
  const { places } = await find(worktree, writes)
  if (!places.every((place) => isInside(place) && !isInGit(place.relative))) return false
  const personal = await Promise.all(configPathsIn(personalConfigFolder()).map(follow))
  return !places.some((place) => isConfiguration(place, personal))
}

/** Many file systems ignore case. */
function isConfiguration({ absolute, relative }: Place, personal: readonly string[]): boolean {
  const path = `${absolute.toLowerCase()}/`
  const names = [posix.basename(posix.dirname(path)), ...relative.toLowerCase().split('/')]
  return (
    names.includes(PROJECT_CONFIG_FOLDER) || personal.some((own) => path.startsWith(`${slashed(own).toLowerCase()}/`))
  )
}

export async function pathSubject(
  worktree: string,
  paths: readonly string[],
  find: PlaceFinder = findLocalPlaces,
): Promise<Subject> {
  const [{ default: picomatch }, { places, home }] = await Promise.all([import('picomatch'), find(worktree, paths)])
  const matches = (pattern: string, place: Place, nocase: boolean): boolean => {
    const glob = posix.normalize(slashed(withHome(pattern, home))).replace(/\/$/, '/**')
    const fits = picomatch(glob, { dot: true, nonegate: true, nocase })
    if (!isAbsolute(glob)) return fits(place.relative)
    return fits(place.absolute) || fits(slashed(resolve(worktree, place.relative)))
  }
  return {
    // Many file systems ignore case. A pattern for any folder also reaches the folders outside the worktree.
    touches: (pattern) =>
      places.some((place) =>
        matches(pattern.startsWith('**/') && !isInside(place) ? `/${pattern}` : pattern, place, true),
      ),
    isCoveredBy: (patterns) => places.every((place) => patterns.some((pattern) => matches(pattern, place, false))),
  }
}

export async function findLocalPlaces(worktree: string, paths: readonly string[]): Promise<FoundPlaces> {
  const home = homedir()
  const root = await follow(resolve(worktree))
  const places: Place[] = []
  for (const path of paths.map((path) => withHome(path, home))) {
    const inWorktree = placeIn(worktree, resolve(worktree, path))
    const written = resolve(root, isInside(inWorktree) ? inWorktree.relative : path)
    // `link/..` is one folder to a tool that normalises the path first, and another to one that does not.
    const real = await Promise.all([written, below(root, path)].map(follow))
    places.push(...[written, ...real].map((absolute) => placeIn(root, absolute)))
  }
  return { places, home }
}

/** A loop of links leads nowhere, so it stands for itself. The tool will fail on it. */
async function follow(path: string): Promise<string> {
  return (await followLinks(path)) ?? resolve(path)
}

function placeIn(root: string, absolute: string): Place {
  return { absolute: slashed(absolute), relative: slashed(relative(root, absolute)) || '.' }
}

function isInside({ relative }: Place): boolean {
  return relative !== '..' && !relative.startsWith('../') && !isAbsolute(relative)
}

function withHome(path: string, home: string): string {
  return path.startsWith('~/') ? home + path.slice(1) : path
}

function slashed(path: string): string {
  return path.replaceAll(sep, '/')
}
