import { statOf } from '../../files.ts'
import { withWorktreeOf } from '../merge/config.ts'
import { FileCache } from '../read/file-cache.ts'
import { gitDirOf, locationOf } from '../read/location.ts'
import { readMeaning } from '../read/meaning.ts'
import { sameOwnMeaning } from '../state/compare.ts'
import { contentOf, type GitState, isLinked } from '../state/state.ts'
import type { PlanContext } from './context.ts'
import { repositorySubject } from './stays.ts'

/**
 * The state that results from bringing `wanted` back. If only its pointer was deleted, the git folder is used as it is
 * now, because no capture saw where the agent left it.
 */
export function reconnected({ blobs, path, leaving, stays }: PlanContext, dotGit: string, wanted: GitState): GitState {
  if (!wanted.surroundings?.pointer) return wanted
  const gitDir = gitDirOf(dotGit, wanted)
  const isKept = statOf(`${gitDir}/HEAD`) !== undefined && !leaving.has(gitDir)
  const pointer = { ...wanted.surroundings.pointer, keepsGitDir: isKept || undefined }
  const surroundings = { ...wanted.surroundings, pointer }
  if (!isKept) return { ...wanted, surroundings }
  let found: GitState
  try {
    found = readMeaning({ cache: new FileCache(), blobs }, locationOf(gitDir)).state
  } catch {
    return { ...wanted, surroundings }
  }
  const { config } = found.settings
  if (config && !isLinked(wanted)) {
    const text = withWorktreeOf(contentOf(blobs, config), contentOf(blobs, wanted.settings.config))
    found.settings.config = { ...config, hash: blobs.put(text) }
  }
  const result = { ...found, shallow: wanted.shallow, surroundings }
  if (!sameOwnMeaning(blobs, wanted, result)) {
    const message = `What was changed in the git folder of ${path} around the time of its deletion stays.`
    stays.addSentence(repositorySubject(path), message)
  }
  return result
}
