import { z } from 'zod'
import { defineTool, withNote } from '../../executor/index.ts'
import { currentWorkspace, textOf, type Workspace } from '../../workspace/index.ts'
import { applyChange, type FileChange, fileChange } from './change.ts'
import { filePath } from './path-parameter.ts'
import { withPrivacy } from './privacy.ts'
import { isExact, replaceText } from './replace.ts'
import { digestOf, noteView } from './staleness.ts'

const LOOKALIKE_NOTE =
  '[oldText matched text that only looks the same, with other spaces, quotes, dashes, accents or invisible ' +
  "characters. The file's own characters were kept where newText did not change them.]"

const parameters = z.object({
  path: filePath,
  oldText: z.string().min(1).describe('The exact text to replace, with its indentation and without line numbers'),
  newText: z.string().describe('The text to put in its place'),
  replaceAll: z.boolean().optional().describe('Replace every occurrence'),
})

export const edit = defineTool({
  name: 'edit',
  description:
    'Replace text in a file. Read the file first. oldText must occur exactly once, unless replaceAll is set. ' +
    'Line endings need not match: the file keeps its own.',
  parameters,
  exclusive: true,
  writes: ({ path }) => [path],
  async execute(args, { worktree, signal }) {
    const workspace = currentWorkspace()
    const change = await planEdit(workspace, worktree, args)
    const result = await applyChange(workspace, worktree, change, signal)
    noteView({ how: 'edit', path: change.path, digest: digestOf(change.after), before: digestOf(change.before ?? '') })
    return isExact(change.before ?? '', args.oldText)
      ? result
      : { ...result, content: withNote(result.content, LOOKALIKE_NOTE) }
  },
})

export async function planEdit(
  workspace: Workspace,
  worktree: string,
  args: z.infer<typeof parameters>,
): Promise<FileChange> {
  const file = await workspace.readFile({ worktree, path: args.path })
  const before = await textOf(file)
  const change = fileChange(file.path, before, replaceText(before, args))
  return withPrivacy(workspace, worktree, change, { before: args.oldText, after: args.newText })
}
