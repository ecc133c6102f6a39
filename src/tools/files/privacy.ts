// An ignored file may hold secrets, so a diff shows its old content only if the conversation has that already.
import { DISCLOSURE } from '../../executor/index.ts'
import { callsIn, type Message, stringAt, type ToolPart, wasPrivate } from '../../messages/index.ts'
import { currentScope } from '../../scope/index.ts'
import { type ChangedFile, splitBom } from '../../workspace/index.ts'
import type { FileChange } from './change.ts'

/** Gives a change to a private file an `excerpt`, made of `given`: the text that the model itself has sent. */
export function withPrivacy(changed: ChangedFile, given: NonNullable<FileChange['excerpt']>): FileChange {
  const { path, before, after, isIgnored } = changed
  const change = { path, before, after }
  if (!before) return { ...change, isKnown: true }
  const messages = DISCLOSURE.get(currentScope())?.messages ?? []
  if (!isIgnored && !wasPrivate(messages, path)) return change
  return isInConversation(messages, before) ? { ...change, isKnown: true } : { ...change, excerpt: given }
}

function isInConversation(messages: readonly Message[], text: string): boolean {
  const missing = new Set(linesOf(splitBom(text)[1]).filter(Boolean))
  for (const call of callsIn(messages)) for (const line of linesShownBy(call)) missing.delete(line)
  return missing.size === 0
}

function linesShownBy({ name, status, args, content, details }: ToolPart): string[] {
  if (status !== 'succeeded') return []
  if (name === 'read' && typeof content === 'string') return linesOf(content).map((line) => line.replace(/^\d+\t/, ''))
  if (name === 'write') return linesOf(stringAt(args, 'content'))
  return name === 'edit' ? linesOf(stringAt(details, 'patch')).map((line) => line.slice(1)) : []
}

function linesOf(text = ''): string[] {
  return text.split(/\r?\n/)
}
