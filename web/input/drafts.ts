import type { PromptInput } from '../belay.ts'
import { type Attached, joinPrompt, splitPrompt } from './attachments.ts'
import type { BySession } from './spare-copies.ts'
import { TabValue } from './tab-value.ts'

/** What is in the message box of each session. */
export class Drafts {
  readonly texts = new TabValue<BySession<string>, string>('drafts', {}, (texts) => texts)
  /** They are stored apart from the texts, so that a keystroke does not write them again. */
  readonly files = new TabValue<BySession<Attached[]>, Attached[]>('attachments', {}, (files) => files)

  textOf(sessionId: string): string {
    return this.texts.get()[sessionId] ?? ''
  }

  filesOf(sessionId: string): Attached[] {
    return this.files.get()[sessionId] ?? []
  }

  setText(sessionId: string, text: string): void {
    this.texts.update({ [sessionId]: text || undefined })
  }

  setFiles(sessionId: string, files: Attached[]): void {
    this.files.update({ [sessionId]: files.length > 0 ? files : undefined })
  }

  /** Empties the box, and returns what it held. */
  take(sessionId: string): PromptInput {
    const input = joinPrompt(this.textOf(sessionId), this.filesOf(sessionId))
    this.setText(sessionId, '')
    this.setFiles(sessionId, [])
    return input
  }

  /** Puts a prompt into the box, after what is there. What the box holds already is not added twice. */
  add(sessionId: string, input: PromptInput): void {
    const { text, files } = splitPrompt(input)
    const typed = this.textOf(sessionId)
    const isThere = `\n\n${typed}\n\n`.includes(`\n\n${text}\n\n`)
    if (text && !isThere) this.setText(sessionId, typed.trim() ? `${typed}\n\n${text}` : text)
    const attached = this.filesOf(sessionId)
    const known = new Set(attached.map(contentOf))
    this.setFiles(sessionId, [...attached, ...files.filter((file) => !known.has(contentOf(file)))])
  }

  /** Puts into the box what closed tabs have left in theirs. */
  async recover(sessionId: string): Promise<void> {
    await this.texts.spares.takeOver(sessionId, (text) => this.add(sessionId, text))
    await this.files.spares.takeOver(sessionId, (files) => this.add(sessionId, files))
  }

  /** Empties the box if it holds just this prompt. */
  withdraw(sessionId: string, input: PromptInput): void {
    const { text, files } = splitPrompt(input)
    const hasSameFiles = this.filesOf(sessionId).map(contentOf).join() === files.map(contentOf).join()
    if (this.textOf(sessionId) === text && hasSameFiles) this.take(sessionId)
  }
}

function contentOf(file: Attached): string {
  return file.type === 'text' ? file.text : `${file.filename}\n${file.data}`
}
