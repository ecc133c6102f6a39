import { z } from 'zod'
import { defineTool } from '../../executor/index.ts'
import { filePath, locate } from '../paths.ts'
import { applyChange, type FileChange, fileChange } from './change.ts'
import { replaceText } from './replace.ts'
import { loadText } from './text.ts'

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
  execute: async (args, { worktree, signal }) => applyChange(worktree, await planEdit(worktree, args), signal),
})

export async function planEdit(worktree: string, args: z.infer<typeof parameters>): Promise<FileChange> {
  const place = await locate(worktree, args.path)
  const before = await loadText(place)
  return fileChange(place.path, before, replaceText(before, args))
}
