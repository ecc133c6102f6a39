import { type Message, type PlainerForm, plainerFormsIn } from '../../messages/index.ts'
import type { LanguageModel } from '../model.ts'
import type { Change, Form } from './form.ts'

/** The form for each model, as of the first `read` messages. A run keeps one growing array of messages. */
const conversations = new WeakMap<readonly Message[], { read: number; forms?: Map<string, Form> }>()

const UNCHANGED: Form = new Set()

export function nameOfModel({ provider, modelId }: LanguageModel): string {
  return `${provider}/${modelId}`
}

/** All that earlier steps had to change for this model. The last message is the step that is yet to be filled. */
export function rememberedForm(model: LanguageModel, messages: readonly Message[]): Form {
  const memory = conversations.get(messages) ?? { read: 0 }
  conversations.set(messages, memory)
  for (; memory.read < messages.length - 1; memory.read++) {
    for (const form of plainerFormsIn(messages[memory.read] as Message))
      memory.forms = learn(memory.forms ?? new Map(), form)
  }
  return memory.forms?.get(nameOfModel(model)) ?? UNCHANGED
}

function learn(forms: Map<string, Form>, { model, changes }: PlainerForm): Map<string, Form> {
  return forms.set(model, new Set([...(forms.get(model) ?? []), ...(changes as Change[])]))
}
