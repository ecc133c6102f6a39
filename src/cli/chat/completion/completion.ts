import { messageOf } from '../../../messages/index.ts'
import { localWorkspace } from '../../../workspace/index.ts'
import { oneLine } from '../../render/words.ts'
import { farWorkspace } from '../../setup/workspace.ts'
import { type Menu, style, type Terminal } from '../../terminal/index.ts'
import { listRows } from '../../terminal/list.ts'
import type { ChatControls } from '../controls.ts'
import { commandSuggestions } from './commands.ts'
import { FileList, mentionAtEnd } from './files.ts'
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
  /** The latest list. It serves a new mention until that one's own list has come. */
  #files = new FileList()
  /** Present from the start of a mention to its end. */
  #listing: AbortController | undefined
  #isListing = false
  #failure: string | undefined
  /** Tab was pressed before the files had been listed. */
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
      if (this.#isListing && open.items.length === 0) this.#isTabWaiting = true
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
    if (items.length === 0 && this.#isListing) return [style('dim', '  Searching…')]
    const isCut = this.#listing && this.#files.isCut
    const note = isCut ? [style('dim', '  The folder has too many files to offer them all.')] : []
    if (items.length === 0) return note
    const size = { columns, rows: Math.max(Math.min(MAX_ROWS, Math.floor(rows / 2)), 1) }
    return [...listRows(items, this.#index, size, (item) => item), ...note]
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
    const { beforeCursor: line, text } = this.#terminal.draft
    // Someone who mends a letter inside a command has the rest of it already, and Enter must run it.
    const isInsideWord = /\S/.test(text.charAt(line.length))
    const mention = mentionAtEnd(line)
    if (!mention) this.#close()
    else if (!this.#listing) void this.#listFiles()
    const commands = isInsideWord ? undefined : commandSuggestions(line, this.#chat)
    const found = mention ? this.#files.suggestions(mention) : commands
    this.#open = found && { ...found, line }
    this.#chosen = undefined
    this.#isTabWaiting = false
  }

  async #listFiles(): Promise<void> {
    const { session, worktree } = this.#chat.conversation
    const workspace = farWorkspace()?.toolsFor(session?.id ?? '') ?? localWorkspace
    this.#listing = new AbortController()
    this.#isListing = true
    const { signal } = this.#listing
    const files = await FileList.of(workspace, worktree, signal).catch(messageOf)
    if (signal.aborted) return
    this.#isListing = false
    if (files instanceof FileList) this.#files = files
    else this.#failure = oneLine(files)
    const line = this.#open?.line ?? ''
    const mention = mentionAtEnd(line)
    if (mention) this.#open = { ...this.#files.suggestions(mention), line }
    if (this.#isTabWaiting) this.#accept()
    this.#terminal.screen.refresh()
  }

  #close(): void {
    this.#listing?.abort()
    this.#open = this.#chosen = this.#listing = this.#failure = undefined
    this.#isListing = this.#isTabWaiting = false
  }
}
