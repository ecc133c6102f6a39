import type { LanguageModelV3Content, LanguageModelV3GenerateResult, LanguageModelV3StreamPart } from '@ai-sdk/provider'
import { messageOf } from '../../messages/index.ts'

/** A whole reply, for the AI SDK's `generateText`. */
export async function collect(
  stream: ReadableStream<LanguageModelV3StreamPart>,
): Promise<LanguageModelV3GenerateResult> {
  const content: LanguageModelV3Content[] = []
  const texts = { text: '', reasoning: '' }
  for await (const part of stream) {
    if (part.type === 'text-delta') texts.text += part.delta
    else if (part.type === 'reasoning-delta') texts.reasoning += part.delta
    else if (part.type === 'text-end' || part.type === 'reasoning-end') {
      const type = part.type === 'text-end' ? 'text' : 'reasoning'
      content.push({ type, text: texts[type], providerMetadata: part.providerMetadata })
    } else if (part.type === 'tool-call') content.push(part)
    else if (part.type === 'finish')
      return { content, finishReason: part.finishReason, usage: part.usage, warnings: [] }
    else if (part.type === 'error')
      throw part.error instanceof Error ? part.error : new Error(messageOf(part.error), { cause: part.error })
  }
  throw new Error('the stream ended early')
}
