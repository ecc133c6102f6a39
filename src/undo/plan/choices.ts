// What a person has chosen to keep holds for as long as the undo is pending.
import type { PatchPart, RevertOptions } from '../../messages/index.ts'
import { isGitPath } from '../../messages/index.ts'
import type { NamedPaths } from './paths.ts'

/** The names that were kept earlier, without those that this request asks for. */
export function stillKept(
  kept: readonly string[],
  { git }: RevertOptions,
  paths: NamedPaths | undefined,
): readonly string[] {
  return kept.filter((name) => !(git === true && isGitPath(name)) && !paths?.namesOf(name).length)
}

/** The names that this request keeps. `git: false` stands for each repository that `patches` changed. */
export function newlyKept(keep: NamedPaths, { git }: RevertOptions, patches: readonly PatchPart[]): string[] {
  const repositories = git === false ? patches.flatMap(({ git = [] }) => git.map(({ path }) => path)) : []
  return [...keep.names, ...repositories]
}
