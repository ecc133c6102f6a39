import type { CallChanges } from '../../messages/index.ts'

/** Lifts `private` from each path that all of a patch's calls have found to be in the conversation. */
export function withDisclosed(found: CallChanges, disclosed: readonly ReadonlySet<string>[]): CallChanges {
  const changes = found.changes.map((change) => {
    if (!change.private || disclosed.length === 0 || !disclosed.every((paths) => paths.has(change.path))) return change
    const { private: _, ...open } = change
    return open
  })
  return { ...found, changes }
}
