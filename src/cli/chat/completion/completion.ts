import { messageOf } from '../../../messages/index.ts'
import { localWorkspace } from '../../../workspace/index.ts'
import { oneLine } from '../../render/calls.ts'
import { farWorkspace } from '../../setup/workspace.ts'
import { type Menu, style, type Terminal } from '../../terminal/index.ts'
import { listRows } from '../../terminal/list.ts'
import type { ChatControls } from '../controls.ts'
import { commandSuggestions } from './commands.ts'
import { FileSearch, type Mention, mentionAtEnd } from './files.ts'
import type { Suggestion, Suggestions } from './suggestion.ts'

const MAX_ROWS = 8

type Sources = Pick<ChatControls, 'conversation' | 'model' | 'background'>

/** The menu of commands and files under the draft. Typing or Tab opens it; a paste or an earlier prompt does not. */
export class Completion implements Menu {
  readonly #terminal: Terminal
  readonly #chat: Sources
  /** `line` is the text before the cursor that they were made for. */
  #open: (Suggestions & { line: string }) | undefined
  /** The one that the person has moved to. It stays highlighted when more are found. */
  #chosen: Suggestion | undefined
  #files: FileSearch | undefined
  #searching: AbortController | undefined
  #failure: string | undefined
  /** Tab was pressed before the search had found anything. */
  #isTabWaiting = false

  constructor(terminal: Terminal, chat: Sources) {
    this.#terminal = terminal
    this.#chat = chat
  }

  follow(isTyped: boolean): void {
    if (isTyped) this.#suggest()
    else this.#close()
  }

  press(chord: string): boolean {
    if (chord === 'tab' && !this.#current()) this.#suggest()
    const open = this.#current()
    if (!open) return false
    if (chord === 'tab') {
      if (this.#searching && open.items.length === 0) this.#isTabWaiting = true
      else this.#accept()
      return true
    }
    if (open.items.length === 0) return false
    if (chord === 'escape') {
      this.#close()
      // A menu must never cost a stop its key.
      return !this.#chat.conversation.stoppable
    }
    if (chord === 'return' && (open.takesEnter || this.#chosen)) this.#accept()
    else if (chord === 'up' || chord === 'ctrl+p') this.#chosen = open.items.at(this.#index - 1)
    else if (chord === 'down' || chord === 'ctrl+n') this.#chosen = open.items[(this.#index + 1) % open.items.length]
    else return false
    return true
  }

  layout(columns: number, rows: number): string[] {
    const items = this.#current()?.items
    if (!items) return []
    if (this.#failure) return [style('red', `  Files cannot be listed. ${this.#failure}`)]
    if (items.length === 0) return this.#searching ? [style('dim', '  Searching…')] : []
    const size = { columns, rows: Math.max(Math.min(MAX_ROWS, Math.floor(rows / 2)), 1) }
    return listRows(items, this.#index, size, (item) => item)
  }

  /** Nothing, once the draft has been changed by something else, such as a prompt that was handed back. */
  #current(): Suggestions | undefined {
    return this.#open?.line === this.#terminal.draft.beforeCursor ? this.#open : undefined
  }

  get #index(): number {
    return Math.max(this.#open?.items.findIndex(({ text }) => text === this.#chosen?.text) ?? 0, 0)
  }

  #accept(): void {
    const open = this.#current()
    const item = open?.items[this.#index]
    if (!open || !item) return
    const { draft } = this.#terminal
    // These commands take a plain path. A folder keeps its `@`, so that completion goes on inside it.
    const isArgument = /^\/(undo|diff|trash) /.test(draft.text) && item.text.endsWith(' ')
    draft.replace(open.typed, isArgument ? item.text.replace(/^@/, '') : item.text)
    this.#suggest()
  }

  #suggest(): void {
    const line = this.#terminal.draft.beforeCursor
    const [mention, files] = [mentionAtEnd(line), this.#files]
    this.#close()
    if (mention) this.#suggestFiles(line, mention, files ?? this.#newSearch())
    else {
      const commands = commandSuggestions(line, this.#chat)
      this.#open = commands && { ...commands, line }
    }
  }

  #suggestFiles(line: string, mention: Mention, files: FileSearch): void {
    const searching = new AbortController()
    const update = (): void => {
      if (searching.signal.aborted) return
      this.#open = { ...files.suggestions(mention), line }
      this.#terminal.screen.refresh()
    }
    this.#files = files
    this.#searching = searching
    update()
    // Keys that arrive together start only one search.
    setImmediate(async () => {
      if (searching.signal.aborted) return
      const failure = await files.search(mention.query, searching.signal, update).catch(messageOf)
      if (searching.signal.aborted) return
      this.#searching = undefined
      this.#failure = failure ? oneLine(failure) : undefined
      if (this.#isTabWaiting) this.#accept()
      this.#terminal.screen.refresh()
    })
  }

  #newSearch(): FileSearch {
    const { session, worktree } = this.#chat.conversation
    return new FileSearch(farWorkspace()?.toolsFor(session?.id ?? '') ?? localWorkspace, worktree)
  }

  #close(): void {
    this.#searching?.abort()
    this.#open = this.#chosen = this.#files = this.#searching = this.#failure = undefined
    this.#isTabWaiting = false
  }
}
