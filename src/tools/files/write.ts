import { z } from 'zod'
import { defineTool } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import { currentWorkspace, textIfExists, type Workspace } from '../../workspace/index.ts'
import { applyChange, type FileChange, fileChange } from './change.ts'
import { splitBom, toLf } from './line-endings.ts'
import { filePath } from './path-parameter.ts'
import { withPrivacy } from './privacy.ts'
import { assertNotStale, digestOf, noteView } from './staleness.ts'

const parameters = z.object({ path: filePath, content: z.string().describe('The whole content of the file') })

export const write = defineTool({
  name: 'write',
  description:
    'Create a text file, with any missing folders, or replace all of an existing one. To change a part, use edit.',
  parameters,
  exclusive: true,
  writes: ({ path }) => [path],
  async execute(args, { worktree, signal }) {
    const workspace = currentWorkspace()
    const change = await planWrite(workspace, worktree, args)
    assertNotStale(change)
    const result = await applyChange(workspace, worktree, change, signal)
    noteView({ how: 'write', path: change.path, digest: digestOf(change.after) })
    return result
  },
})

export async function planWrite(
  workspace: Workspace,
  worktree: string,
  { path, content }: z.infer<typeof parameters>,
): Promise<FileChange> {
  if (path.endsWith('/')) throw new BelayError('not-a-file', `${path} names a folder. Write a file inside it.`)
  const file = await workspace.readFile({ worktree, path })
  const before = await textIfExists(file)
  const change = fileChange(file.path, before, before ? inStyleOf(before, content) : content)
  return withPrivacy(workspace, worktree, change, { before: '', after: content })
}

/** Gives `content` the old file's BOM and line endings. The model never sees those, so it cannot send them back. */
function inStyleOf(before: string, content: string): string {
  const [bom] = splitBom(before)
  const crlfLines = before.length - toLf(before).length
  const lfLines = before.split('\n').length - 1 - crlfLines
  const text = crlfLines > lfLines ? content.replace(/\r?\n/g, '\r\n') : content
  return text.startsWith(bom) ? text : bom + text
}
