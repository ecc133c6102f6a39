import { z } from 'zod'
import { defineTool } from '../../executor/index.ts'
import { currentWorkspace, textOf, type Workspace } from '../../workspace/index.ts'
import { applyChange, type FileChange, fileChange } from './change.ts'
import { filePath } from './path-parameter.ts'
import { withPrivacy } from './privacy.ts'
import { replaceText } from './replace.ts'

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
    return applyChange(workspace, worktree, await planEdit(workspace, worktree, args), signal)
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
