// A comparison cannot tell what the agent's command wrote from what the app's dev server wrote meanwhile.

import type { Baseline, CallChanges, CommandInfo } from '../../messages/index.ts'
import { mentionsIn } from './mentions.ts'

/**
 * If a command of the app ran while trees were compared, marks the changes as `besideApp`, but for those that the
 * agent's call names more plainly than the app's command does. `text` is that call's arguments.
 */
export function markBesideApp(
  patch: CallChanges,
  baselines: readonly Baseline[],
  text: string,
  commands: () => readonly CommandInfo[],
): CallChanges {
  if (patch.how !== 'compared') return patch
  const starts = (baselines as readonly { call?: { startedAt: number } }[]).flatMap(({ call }) => call?.startedAt ?? [])
  const since = Math.min(...starts)
  const beside = commands().filter(({ startedBy, end }) => startedBy === 'app' && (!end || end.at >= since))
  if (beside.length === 0) return patch
  const [ours, theirs] = [mentionsIn(text), mentionsIn(beside.map(({ command }) => command).join('\n'))]
  const isInDoubt = (path: string): boolean => ours(path) <= theirs(path)
  const files = [...patch.changes, ...(patch.outside ?? [])].map(({ path }) => path).filter(isInDoubt)
  const besideApp = [...files, ...(isInDoubt('git') ? (patch.git ?? []).map(({ path }) => path) : [])]
  return besideApp.length > 0 ? { ...patch, besideApp } : patch
}
