import { z } from 'zod'
import { defineTool } from '../../executor/index.ts'
import { BelayError } from '../../messages/index.ts'
import { filePath, locate } from '../paths.ts'
import { applyChange, type FileChange, fileChange } from './change.ts'
import { loadText, splitBom, toLf } from './text.ts'

const parameters = z.object({ path: filePath, content: z.string().describe('The whole content of the file') })

export const write = defineTool({
  name: 'write',
  description:
    'Create a text file, with any missing folders, or replace all of an existing one. To change a part, use edit.',
  parameters,
  exclusive: true,
  writes: ({ path }) => [path],
  execute: async (args, { worktree, signal }) => applyChange(worktree, await planWrite(worktree, args), signal),
})

export async function planWrite(worktree: string, { path, content }: z.infer<typeof parameters>): Promise<FileChange> {
  if (path.endsWith('/')) throw new BelayError('not-a-file', `${path} names a folder. Write a file inside it.`)
  const place = await locate(worktree, path)
  const before = place.stats && (await loadText(place))
  return fileChange(place.path, before, before ? inStyleOf(before, content) : content)
}

/** The model never sees a BOM or a CR, so it cannot be expected to send them back. */
function inStyleOf(before: string, content: string): string {
  const [bom] = splitBom(before)
  const crlfLines = before.length - toLf(before).length
  const lfLines = before.split('\n').length - 1 - crlfLines
  const text = crlfLines > lfLines ? content.replace(/\r?\n/g, '\r\n') : content
  return text.startsWith(bom) ? text : bom + text
}
