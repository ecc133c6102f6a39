import type { Message, Part, PatchPart } from '../../messages/index.ts'
import { appliedPatches, createdFiles, isInGit } from '../../messages/index.ts'
import type { UndoOperations } from '../../snapshot/index.ts'

/**
 * Gives `onlyCopies` to the patches that were recorded without it: in format 1, or by a file system that has no
 * `runUndo`. Such a patch says that an ignored or large path changed, but not how. If that path is gone now, the call
 * may have moved it.
 */
export async function withOnlyCopies(messages: Message[], operations: () => UndoOperations): Promise<Message[]> {
  const suspectsOf = ({ how, changes, uncovered }: PatchPart): string[] =>
    changes.length > 0 && (how === undefined || how === 'compared-basic')
      ? uncovered.flatMap(({ path, reason }) =>
          path && !isInGit(path) && ['ignored', 'too-large'].includes(reason) ? path : [],
        )
      : []
  const suspects = [...new Set(appliedPatches(messages).flatMap(suspectsOf))]
  if (suspects.length === 0) return messages
  const gone = new Set(await operations().absent(suspects))
  const complete = (part: Part): Part =>
    part.type === 'patch' && suspectsOf(part).some((path) => gone.has(path))
      ? { ...part, onlyCopies: createdFiles(part.changes).map(({ path }) => path) }
      : part
  return messages.map((message) => ({ ...message, parts: message.parts.map(complete) }))
}
