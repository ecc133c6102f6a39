import { FILE } from '../../git/modes.ts'
import type { Blobs } from '../state/blobs.ts'
import { changedSettings } from '../state/compare.ts'
import { CONFIG_FILES, contentOf, type Files, type GitState, isLink } from '../state/state.ts'
import { mergeConfig } from './config.ts'
import { mergeNamed } from './names.ts'

/** Merges the config by key, and the hooks and other settings by file. */
export function mergeSettings(
  blobs: Blobs,
  [now, from, to]: readonly [GitState, GitState, GitState],
  keyMustStay: (key: string) => boolean = () => false,
): { merged: Files; keptFiles: string[]; keptKeys: string[] } {
  const changed = changedSettings(blobs, from, to)
  const configs = changed.filter(
    (name) => CONFIG_FILES.includes(name) && ![now, from, to].some(({ settings }) => isLink(settings[name])),
  )
  const others = changed.filter((name) => !configs.includes(name))
  const { merged, kept: keptFiles } = mergeNamed(now.settings, from.settings, to.settings, others)
  const keptKeys: string[] = []
  for (const name of configs) {
    const textIn = ({ settings }: GitState): Buffer => contentOf(blobs, settings[name])
    const result = mergeConfig(textIn(now), textIn(from), textIn(to), keyMustStay)
    keptKeys.push(...result.kept)
    const mode = (now.settings[name] ?? to.settings[name])?.mode ?? FILE | 0o600
    if (result.merged.length === 0 && !to.settings[name]) delete merged[name]
    else merged[name] = { mode, hash: blobs.put(result.merged) }
  }
  return { merged, keptFiles, keptKeys }
}
