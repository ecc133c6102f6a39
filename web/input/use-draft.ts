import { useEffect, useSyncExternalStore } from 'react'
import { messageOf, type PromptInput } from '../belay.ts'
import type { Attached } from './attachments.ts'
import { Drafts } from './drafts.ts'
import { readAttachment } from './read-attachment.ts'

const drafts = new Drafts()

export interface Draft {
  text: string
  files: Attached[]
  isEmpty: boolean
  /** False if the browser has no room to keep it. */
  isSaved: boolean
  setText(text: string): void
  /** Attaches those that it can, and rejects with the reasons for the others. */
  attach(files: File[]): Promise<void>
  detach(file: Attached): void
  /** Empties the box, and returns what it held. */
  take(): PromptInput
  /** Puts a prompt into the box, after what is there. */
  add(input: PromptInput): void
  /** Empties the box if it holds just this prompt. */
  withdraw(input: PromptInput): void
  moveTo(sessionId: string): void
}

/** What is in the message box. Each session has its own in each tab, and it outlasts a reload and the tab. */
export function useDraft(sessionId: string): Draft {
  useSyncExternalStore(drafts.texts.subscribe, drafts.texts.get)
  useSyncExternalStore(drafts.files.subscribe, drafts.files.get)
  useEffect(() => void drafts.recover(sessionId), [sessionId])
  const text = drafts.textOf(sessionId)
  const files = drafts.filesOf(sessionId)

  async function attach(chosen: File[]): Promise<void> {
    const refusals: string[] = []
    for (const file of chosen) {
      await readAttachment(file, drafts.filesOf(sessionId)).then(
        (attached) => drafts.add(sessionId, [attached]),
        (error: unknown) => refusals.push(messageOf(error)),
      )
    }
    if (refusals.length > 0) throw new Error(refusals.join(' '))
  }

  return {
    text,
    files,
    isEmpty: text.trim() === '' && files.length === 0,
    isSaved: drafts.texts.isSaved && drafts.files.isSaved,
    setText: (next) => drafts.setText(sessionId, next),
    attach,
    detach: (file) =>
      drafts.setFiles(
        sessionId,
        files.filter((other) => other !== file),
      ),
    take: () => drafts.take(sessionId),
    add: (input) => drafts.add(sessionId, input),
    withdraw: (input) => drafts.withdraw(sessionId, input),
    moveTo: (other) => drafts.add(other, drafts.take(sessionId)),
  }
}

/** Frees the room that the draft of a deleted session takes in the browser's storage. */
export async function discardDraft(sessionId: string): Promise<void> {
  await drafts.recover(sessionId)
  drafts.take(sessionId)
}
