import { newId } from './ids.ts'
import type { Message, Part } from './message.ts'
import type { PromptInput } from './session.ts'

/** The user message for a prompt that has been checked. */
export function promptMessage(id: string, input: PromptInput): Message {
  const given: Exclude<PromptInput, string> = typeof input === 'string' ? [{ type: 'text', text: input }] : input
  const parts = given.map(({ providerOptions, ...part }) => ({
    id: newId('prt'),
    ...part,
    ...(providerOptions && { providerMetadata: providerOptions }),
  }))
  return { id, role: 'user', createdAt: Date.now(), parts }
}

/** A message from Belay to the model, in the user's place. */
export function syntheticMessage(text: string): Message {
  const part: Part = { id: newId('prt'), type: 'text', text, synthetic: true }
  return { id: newId('msg'), role: 'user', createdAt: Date.now(), parts: [part] }
}
