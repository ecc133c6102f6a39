import { z } from 'zod'
import { defineTool, type Tool } from '../../executor/index.ts'
import { currentWorkspace, type SandboxPolicy } from '../../workspace/index.ts'
import { formatResults } from './format.ts'

const MAX_FILES = 1_000

export function globTool(sandbox?: SandboxPolicy): Tool {
  return defineTool({
    name: 'glob',
    description:
      'List the files whose path matches a glob, such as "src/**/*.{ts,tsx}". A pattern with no slash matches ' +
      'file names at any depth. What .gitignore excludes is left out, unless path names such a folder.',
    parameters: z.object({
      pattern: z.string().min(1).describe('The glob, relative to path'),
      path: z.string().optional().describe('The folder to look in; the worktree by default'),
    }),
    readOnly: true,
    siblingAbort: false,
    async execute({ pattern, path = '.' }, { worktree, signal }) {
      const query = { worktree, path, sandbox, glob: pattern, maxResults: MAX_FILES }
      return formatResults(await currentWorkspace().findFiles(query, signal), 'No files match.')
    },
  })
}
