import type { CallChanges } from '../../messages/index.ts'

/** Lifts `private` from each path that all of a patch's calls have found to be in the conversation. */
export function withDisclosed(found: CallChanges, disclosed: readonly ReadonlySet<string>[]): CallChanges {
  const changes = found.changes.map((change) => {
    const { private: isPrivate, ...open } = change
    return isPrivate && disclosed.length > 0 && disclosed.every((paths) => paths.has(change.path)) ? open : change
  })
  return { ...found, changes }
}
