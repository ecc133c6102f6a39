import { z } from 'zod'
import { defineTool } from '../../executor/index.ts'
import { Page } from '../page.ts'
import { fileStats, locate } from '../paths.ts'
import { globFilter, report, ripgrep } from './ripgrep.ts'

const MAX_LINES = 500
const FLAGS = [
  '--line-number',
  '--with-filename',
  '--no-context-separator',
  '--crlf',
  '--sort=path',
  '--max-columns=500',
  '--max-columns-preview',
]

export const grep = defineTool({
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
  async execute({ pattern, path = '.', glob, ignoreCase, literal, context = 0 }, { worktree, signal }) {
    const place = await locate(worktree, path)
    if (!place.stats?.isDirectory()) fileStats(place)
    const wanted = globFilter(glob || '**', place)
    const page = new Page(MAX_LINES)
    const flags = [...FLAGS, `--context=${context}`, '--regexp', pattern]
    if (ignoreCase) flags.push('--ignore-case')
    if (literal) flags.push('--fixed-strings')
    const complaints = await ripgrep({
      place,
      flags,
      // Between records there may be a remark that ripgrep gave up on a file at its first NUL.
      record: /(?:[^\0\n]*binary file[^\0\n]*\n)*([^\0]*)\0([^\n]*?)\r?\n/gy,
      onRecord: (file, line) => !wanted(file) || page.add(`${file}:${line}`),
      signal,
    })
    return report(page, 'No matches.', complaints)
  },
})
