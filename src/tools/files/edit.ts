import { z } from 'zod'
import { defineTool, type Tool, withNote } from '../../executor/index.ts'
import { currentWorkspace, digestOf, isExact, type SandboxPolicy, type Workspace } from '../../workspace/index.ts'
import { type FileChange, pendingChangeOf, resultOf } from './change.ts'
import { filePath } from './path-parameter.ts'
import { withPrivacy } from './privacy.ts'
import { noteView } from './staleness.ts'

const LOOKALIKE_NOTE =
  '[oldText matched text that only looks the same, with other spaces, quotes, dashes, accents or invisible ' +
  "characters. The file's own characters were kept where newText did not change them.]"

const parameters = z.object({
  path: filePath,
  oldText: z.string().min(1).describe('The exact text to replace, with its indentation and without line numbers'),
  newText: z.string().describe('The text to put in its place'),
  replaceAll: z.boolean().optional().describe('Replace every occurrence'),
})

export function editTool(sandbox?: SandboxPolicy): Tool {
  return defineTool({
    name: 'edit',
    description:
      'Replace text in a file. Read the file first. oldText must occur exactly once, unless replaceAll is set. ' +
      'Line endings need not match: the file keeps its own.',
    parameters,
    exclusive: true,
    writes: ({ path }) => [path],
    previewChange: (args, worktree) =>
      planEdit(currentWorkspace(), worktree, parameters.parse(args), sandbox).then(pendingChangeOf),
    async execute({ path, ...edit }, { worktree, signal }) {
      const changed = await currentWorkspace().changeFile({ worktree, path, edit, sandbox }, signal)
      const before = changed.before ?? ''
      noteView({ how: 'edit', path: changed.path, digest: digestOf(changed.after), before: digestOf(before) })
      const result = resultOf(withPrivacy(changed, { before: edit.oldText, after: edit.newText }))
      return isExact(before, edit.oldText) ? result : { ...result, content: withNote(result.content, LOOKALIKE_NOTE) }
    },
  })
}

export async function planEdit(
  workspace: Workspace,
  worktree: string,
  { path, oldText, newText, replaceAll }: z.infer<typeof parameters>,
  sandbox?: SandboxPolicy,
): Promise<FileChange> {
  const changed = await workspace.changeFile({
    worktree,
    path,
    edit: { oldText, newText, replaceAll },
    sandbox,
    dryRun: true,
  })
  return withPrivacy(changed, { before: oldText, after: newText })
}
