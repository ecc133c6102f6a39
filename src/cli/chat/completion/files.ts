// `@file`. The folder is listed once for each mention, and each key is then matched in memory.
import fuzzysort from 'fuzzysort'
import type { Workspace } from '../../../workspace/index.ts'
import { fileName } from '../../render/words.ts'
import type { Suggestions } from './suggestion.ts'

const SUGGESTED = 50
const SCORED = 2_000
const MAX_QUERY_LENGTH = 200
const MAX_FILES = 200_000
const MAX_CHARACTERS = 30_000_000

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

interface Entry {
  path: string
  letters: string
}

/** The files of a worktree at one time, and the folders that hold them. */
export class FileList {
  /** Whether there were more files than a list holds. */
  readonly isCut: boolean
  /** A folder ends with a slash. */
  readonly #paths = new Set<string>()
  /** The same paths, the shortest first. */
  readonly #entries: Entry[]
  /** The paths that have the letters of the last query. A query that goes on from it needs to look only at those. */
  #narrowed: { query: string; entries: Entry[] } | undefined

  static async of(workspace: Workspace, worktree: string, signal: AbortSignal): Promise<FileList> {
    const query = { worktree, path: '.', glob: '**', maxResults: MAX_FILES, maxCharacters: MAX_CHARACTERS }
    const { results, truncated } = await workspace.findFiles(query, signal)
    return new FileList(results, truncated)
  }

  constructor(files: readonly string[] = [], isCut = false) {
    this.isCut = isCut
    // The input cannot hold a name with a control character.
    for (const file of files) if (fileName(file) === file) this.#add(file)
    const paths = [...this.#paths].sort((one, other) => one.length - other.length)
    this.#entries = paths.map((path) => ({ path, letters: folded(path) }))
  }

  suggestions({ typed, query }: Mention): Suggestions {
    const isFolder = query === '' || (query.endsWith('/') && this.#paths.has(query))
    const best = isFolder ? this.#childrenOf(query).sort().slice(0, SUGGESTED) : this.#bestFor(query)
    const items = best.map((path) => ({ text: mentionOf(path), label: path }))
    return { typed, items, takesEnter: query !== '' && !this.#paths.has(query) }
  }

  /** Scoring is slow, so of very many paths only the shortest are scored, and first those that hold the query whole. */
  #bestFor(query: string): string[] {
    const last = this.#narrowed
    const wanted = folded(query)
    const among = last && query.startsWith(last.query) ? last.entries : this.#entries
    const entries = among.filter(({ letters }) => hasInOrder(letters, wanted))
    this.#narrowed = { query, entries }
    const whole = entries.filter(({ letters }) => letters.includes(wanted))
    const scored = new Set([...whole.slice(0, SCORED), ...entries.slice(0, SCORED)].map(({ path }) => path))
    return fuzzysort.go(query, [...scored], { limit: SUGGESTED, threshold: 0 }).map(({ target }) => target)
  }

  #childrenOf(folder: string): string[] {
    return [...this.#paths].filter((path) => path !== folder && path.startsWith(folder) && parentOf(path) === folder)
  }

  #add(file: string): void {
    for (let path = file; path && !this.#paths.has(path); path = parentOf(path)) this.#paths.add(path)
  }
}

function parentOf(path: string): string {
  return path.slice(0, path.slice(0, -1).lastIndexOf('/') + 1)
}

/** In lower case, and without accents or spaces. */
function folded(text: string): string {
  return (/^[!-~]*$/.test(text) ? text : text.normalize('NFD').replace(/[\p{M} ]/gu, '')).toLowerCase()
}

function hasInOrder(text: string, letters: string): boolean {
  let at = -1
  for (const letter of letters) {
    at = text.indexOf(letter, at + 1)
    if (at < 0) return false
  }
  return true
}

function mentionOf(path: string): string {
  const isFolder = path.endsWith('/')
  if (!/[\s"'\\]/.test(path)) return `@${path}${isFolder ? '' : ' '}`
  return isFolder ? `@${JSON.stringify(path).slice(0, -1)}` : `@${JSON.stringify(path)} `
}
