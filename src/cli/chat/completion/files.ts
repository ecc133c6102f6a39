// `@file`. A workspace lists only a page of files at a time, so a large one is searched for what has been typed.
import fuzzysort from 'fuzzysort'
import type { Workspace } from '../../../workspace/index.ts'
import { fileName } from '../../render/words.ts'
import type { Suggestions } from './suggestion.ts'

const SUGGESTED = 50
/** With fewer names that hold the typed text, the search goes on with those that only have its letters. */
const ENOUGH = 8
const FOLDER_PAGES = 10
const PAGE = 2_000
const MAX_QUERY_LENGTH = 200

export interface Mention {
  /** As it was typed, from its `@` on. */
  typed: string
  query: string
}

/** The `@path` or the unclosed `@"path with spaces` that `text` ends with. The `@` of an address is none. */
export function mentionAtEnd(text: string): Mention | undefined {
  const [, typed, quoted, bare] = /(?<![^\s(])(@(?:"([^"\n]*)|([^\s"]*)))$/.exec(text.slice(-MAX_QUERY_LENGTH)) ?? []
  return typed === undefined ? undefined : { typed, query: (quoted ?? bare ?? '').replace(/^\.\//, '') }
}

/** The paths that have been found for one mention. The next mention looks afresh. */
export class FileSearch {
  readonly #workspace: Workspace
  readonly #worktree: string
  /** A folder ends with a slash. */
  readonly #paths = new Set<string>()
  #listing: 'none' | 'partial' | 'whole' = 'none'

  constructor(workspace: Workspace, worktree: string) {
    this.#workspace = workspace
    this.#worktree = worktree
  }

  /** The best of what has been found so far. */
  suggestions({ typed, query }: Mention): Suggestions {
    const paths = [...this.#paths].filter((path) => path !== query || !path.endsWith('/'))
    const children = this.#childrenOf(query)
    const isBrowsing = query === '' || (query.endsWith('/') && children.length > 0)
    const best = isBrowsing
      ? children.sort().slice(0, SUGGESTED)
      : fuzzysort.go(query, paths, { limit: SUGGESTED, threshold: 0 }).map(({ target }) => target)
    const items = best.map((path) => ({ text: mentionOf(path), label: fileName(path) }))
    return { typed, items, takesEnter: query !== '' && !this.#paths.has(query) }
  }

  /** Finds more for `query`, and calls `found` after each page. */
  async search(query: string, signal: AbortSignal, found: () => void): Promise<void> {
    const find = async (glob: string, folder = '.'): Promise<{ results: string[]; truncated: boolean }> => {
      const request = { worktree: this.#worktree, path: folder, glob, maxResults: PAGE }
      const page = await this.#workspace.findFiles(request, signal)
      for (const path of page.results) this.#add(path)
      found()
      return page
    }
    if (this.#listing === 'none') this.#listing = (await find('**')).truncated ? 'partial' : 'whole'
    if (this.#listing === 'whole') return
    if (query === '' || (query.endsWith('/') && this.#paths.has(query))) {
      await find('./*', query || '.')
      // One crowded subfolder fills a page, so each further page leaves out those that are known.
      for (let page = 0, isFull = true; isFull && page < FOLDER_PAGES; page++) {
        const known = this.#childrenOf(query).filter((path) => path.endsWith('/'))
        const names = known.map((path) => path.slice(query.length, -1).replace(/[^\p{L}\p{N}]/gu, '?'))
        const glob = names.length > 0 ? `!(${names.join('|')})/**/*` : '*/**/*'
        isFull = (await find(glob, query || '.')).truncated
      }
    } else if ((await find(globFor(query, 'text'))).results.length < ENOUGH) await find(globFor(query, 'letters'))
  }

  #childrenOf(folder: string): string[] {
    return [...this.#paths].filter((path) => path.startsWith(folder) && /^[^/]+\/?$/.test(path.slice(folder.length)))
  }

  #add(path: string): void {
    // The input cannot hold such a name.
    if (fileName(path) !== path) return
    this.#paths.add(path)
    for (const { index } of path.matchAll(/\//g)) this.#paths.add(path.slice(0, index + 1))
  }
}

function mentionOf(path: string): string {
  const isFolder = path.endsWith('/')
  if (!/[\s"'\\]/.test(path)) return `@${path}${isFolder ? '' : ' '}`
  return isFolder ? `@${JSON.stringify(path).slice(0, -1)}` : `@${JSON.stringify(path)} `
}

/**
 * Matches, in either case, the files whose name holds the query's last part as `text`, or the paths that have its
 * `letters` in order. It may match more than that, since the results are ranked afterwards.
 */
export function globFor(query: string, holds: 'text' | 'letters'): string {
  const parts = query.split('/').map((part) => {
    const classes = [...part].map(classOf)
    if (holds === 'text') return `*${classes.map((letters) => (letters ? `[${letters}]` : '*')).join('')}*`
    // Each gap excludes the next letter. Plain stars would take exponential time on a name that repeats one letter.
    return `${classes.map((letters) => letters && `*([^${letters}])[${letters}]`).join('')}*`
  })
  const glob = `**/${parts.map((part) => part.replace(/\*+(?!\()/g, '*')).join('/**/')}`
  return holds === 'text' ? glob : `${glob}{,/**}`
}

/** Both cases of a character, or nothing if it is special in a glob, or can be spelled in several ways. */
function classOf(character: string): string {
  const isPlain = /^[\p{L}\p{N}_.]$/u.test(character) && character.normalize('NFD').length === 1
  return isPlain ? [...new Set(character.toLowerCase() + character.toUpperCase())].join('') : ''
}
