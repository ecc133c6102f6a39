import { assertExists, assertFile } from '../entries.ts'
import { Page } from '../page.ts'
import type { FileQuery, SearchResult, TextQuery } from '../workspace.ts'
import { globFilter } from './glob-filter.ts'
import { locate } from './locate.ts'
import { ripgrep } from './ripgrep.ts'

const TEXT_FLAGS = [
  '--line-number',
  '--with-filename',
  '--no-context-separator',
  '--crlf',
  '--sort=path',
  '--max-columns=500',
  '--max-columns-preview',
]

export async function findFiles(query: FileQuery, signal: AbortSignal): Promise<SearchResult> {
  const location = await locate(query)
  assertExists({ path: query.path, kind: location.kind })
  const wanted = globFilter(query.glob, location)
  const page = new Page(query.maxResults, query.maxCharacters)
  const warnings = await ripgrep({
    location,
    flags: ['--files', '--sort=path'],
    record: /([^\0]*)\0/gy,
    onRecord: (file) => !wanted(file) || page.add(file),
    signal,
  })
  return { results: page.entries, truncated: page.overflowed, warnings }
}

export async function searchText(query: TextQuery, signal: AbortSignal): Promise<SearchResult> {
  const location = await locate(query)
  if (location.kind !== 'folder') assertFile(location)
  const wanted = globFilter(query.glob, location)
  const page = new Page(query.maxResults, query.maxCharacters)
  const flags = [...TEXT_FLAGS, `--context=${query.context}`, '--regexp', query.pattern]
  if (query.ignoreCase) flags.push('--ignore-case')
  if (query.literal) flags.push('--fixed-strings')
  const warnings = await ripgrep({
    location,
    flags,
    // Between records, ripgrep may say that it stopped reading a file at its first NUL.
    record: /(?:[^\0\n]*binary file[^\0\n]*\n)*([^\0]*)\0([^\n]*?)\r?\n/gy,
    onRecord: (file, line) => !wanted(file) || page.add(`${file}:${line}`),
    signal,
  })
  return { results: page.entries, truncated: page.overflowed, warnings }
}
