import { z } from 'zod'
import { defineTool } from '../../executor/index.ts'
import { Page } from '../page.ts'
import { locate, notFound } from '../paths.ts'
import { globFilter, report, ripgrep } from './ripgrep.ts'

const MAX_FILES = 1_000

export const glob = defineTool({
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
    const place = await locate(worktree, path)
    if (!place.stats) throw notFound(path)
    const wanted = globFilter(pattern, place)
    const page = new Page(MAX_FILES)
    const complaints = await ripgrep({
      place,
      flags: ['--files', '--sort=path'],
      record: /([^\0]*)\0/gy,
      onRecord: (file) => !wanted(file) || page.add(file),
      signal,
    })
    return report(page, 'No files match.', complaints)
  },
})
