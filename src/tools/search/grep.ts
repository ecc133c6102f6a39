import { z } from 'zod'
import { defineTool, type Tool } from '../../executor/index.ts'
import { currentWorkspace, type SandboxPolicy } from '../../workspace/index.ts'
import { formatResults } from './format.ts'

const MAX_LINES = 500

export function grepTool(sandbox?: SandboxPolicy): Tool {
  return defineTool({
    name: 'grep',
    description:
      'Search the contents of files with a regular expression (ripgrep syntax), and get "path:line:text" for each ' +
      'matching line. Binary files are left out. So is what .gitignore excludes, unless path names it.',
    parameters: z.object({
      pattern: z.string().min(1).describe('The regular expression'),
      path: z.string().optional().describe('The file or folder to search; the worktree by default'),
      glob: z.string().optional().describe('Search only the files that match this glob, such as "*.ts"'),
      ignoreCase: z.boolean().optional(),
      literal: z.boolean().optional().describe('Take the pattern as plain text'),
      context: z.int().min(0).max(50).optional().describe('How many lines to show before and after each match'),
    }),
    readOnly: true,
    siblingAbort: false,
    async execute(args, { worktree, signal }) {
      const { pattern, path = '.', glob, ignoreCase = false, literal = false, context = 0 } = args
      const query = {
        worktree,
        path,
        sandbox,
        glob: glob || '**',
        maxResults: MAX_LINES,
        pattern,
        ignoreCase,
        literal,
        context,
      }
      return formatResults(await currentWorkspace().searchText(query, signal), 'No matches.')
    },
  })
}
