/// <reference lib="es2024.string" />
import type { LanguageModelV3Message, LanguageModelV3Prompt } from '@ai-sdk/provider'
import { type Message, type Part, partsOf, type ToolPart } from '../../messages/index.ts'
import { hasItemId, isPlainReasoningOf, withoutItemId } from '../metadata.ts'
import { callPart, type Format, filePart, isBlank, movedImages, resultPart, textPart } from './parts.ts'

export interface PromptTarget extends Format {
  system?: string
  /** The request's `prefixOf`. */
  prefix: string
  /** The model's id, if it is one of `chatCompletions`. */
  chatModel?: string | undefined
}

type AssistantContent = Extract<LanguageModelV3Message, { role: 'assistant' }>['content']

/** Inserted between two replies that have no user message between them, because a request cannot end on a reply. */
const CONTINUE: LanguageModelV3Message = { role: 'user', content: [{ type: 'text', text: 'Continue.' }] }

/**
 * Turns a conversation, however it was stopped, into a prompt that every provider accepts.
 * A message's form never depends on later ones, so each request begins with the one before it.
 */
export function toPrompt(messages: readonly Message[], target: PromptTarget): LanguageModelV3Prompt {
  const { system = '' } = target
  return extendPrompt(isBlank(system) ? [] : [{ role: 'system', content: system.toWellFormed() }], messages, target)
}

/** Adds later messages to a prompt, in place. */
export function extendPrompt(
  prompt: LanguageModelV3Prompt,
  messages: readonly Message[],
  target: PromptTarget,
): LanguageModelV3Prompt {
  for (const message of messages) {
    if (message.role === 'assistant' && prompt.at(-1)?.role === 'assistant') prompt.push(CONTINUE)
    prompt.push(...(message.role === 'user' ? fromUser(message, target) : fromStep(message, target)))
  }
  return prompt
}

function fromUser({ parts }: Message, format: Format): LanguageModelV3Prompt {
  const content = parts
    .filter((part) => part.type === 'file' || part.type === 'text')
    .filter((part) => part.type === 'file' || !isBlank(part.text))
    .map((part) => ({
      ...(part.type === 'file' ? filePart(part, format) : textPart(part.text)),
      providerOptions: part.providerMetadata,
    }))
  return content.length > 0 ? [{ role: 'user', content }] : []
}

function fromStep(message: Message, target: PromptTarget): LanguageModelV3Prompt {
  const samePrefix = partsOf(message, 'step-start')[0]?.prefix === target.prefix
  const parts = repair(message, samePrefix, target).map((part) => (samePrefix ? part : withPortableId(part)))
  if (parts.length === 0) return []

  const prompt: LanguageModelV3Prompt = [
    { role: 'assistant', content: parts.flatMap((part) => assistantContent(part, target)) },
  ]
  const calls = parts.filter((part): part is ToolPart => part.type === 'tool' && !part.providerResult)
  if (calls.length > 0) prompt.push({ role: 'tool', content: calls.map((call) => resultPart(call, target)) })
  const images = calls.flatMap((call) => movedImages(call, target))
  if (images.length > 0) prompt.push({ role: 'user', content: images })
  return prompt
}

type Block = Extract<Part, { type: 'text' | 'reasoning' | 'file' | 'tool' }>

/** The blocks of a step that can be sent back to the provider. */
function repair(message: Message, samePrefix: boolean, target: PromptTarget): Block[] {
  const blocks = message.parts.filter(
    (part) => part.type === 'text' || part.type === 'reasoning' || part.type === 'file' || part.type === 'tool',
  )
  const kept = blocks.filter((block) => canSendBack(block, samePrefix, target))
  while (kept.at(-1)?.type === 'reasoning') kept.pop()

  const finished = partsOf(message, 'step-finish').some(({ reason }) => reason !== 'interrupted')
  // OpenAI's package leaves out the calls that OpenAI ran, which breaks the chain of items like any other gap.
  const hasGap = kept.length < blocks.length || kept.some((block) => block.type === 'tool' && block.providerResult)
  if (samePrefix && finished && !hasGap) return kept
  return kept
    .filter((block) => block.type !== 'reasoning' || !hasItemId(block.providerMetadata))
    .map((block) => ({ ...block, providerMetadata: withoutItemId(block.providerMetadata) }))
}

function canSendBack(block: Block, samePrefix: boolean, { chatModel }: PromptTarget): boolean {
  switch (block.type) {
    case 'text':
      return !isBlank(block.text)
    case 'reasoning':
      return !block.interrupted && (samePrefix || isPlainReasoningOf(chatModel, block.providerMetadata))
    case 'file':
      return samePrefix
    case 'tool':
      return samePrefix || !block.providerResult
  }
}

/** One provider's call ids can hold characters that another refuses. */
function withPortableId(block: Block): Block {
  return block.type === 'tool' ? { ...block, callId: block.callId.replace(/[^\w-]/g, '_') } : block
}

function assistantContent(block: Block, format: Format): AssistantContent {
  const providerOptions = block.providerMetadata
  switch (block.type) {
    case 'text':
    case 'reasoning':
      return [{ type: block.type, text: block.text.toWellFormed(), providerOptions }]
    case 'file':
      return [{ ...filePart(block, format), providerOptions }]
    case 'tool':
      return block.providerResult ? [callPart(block), resultPart(block, format)] : [callPart(block)]
  }
}
