import type { LanguageModelV3Message, LanguageModelV3Prompt, LanguageModelV3ToolResultOutput } from '@ai-sdk/provider'

/** A call's result, as a model sees it. */
export interface Result {
  /** The tool's name, and its command, path or prompt. */
  call: string
  ok: boolean
  text: string
}

export interface Turn {
  prompt: string
  /** The results of each reply that made calls. */
  batches: Result[][]
}

/** Reads a request as turns. The demo model knows nothing else, so it can be stopped and resumed like a real one. */
export function turnsOf(prompt: LanguageModelV3Prompt): Turn[] {
  const turns: Turn[] = []
  const calls = new Map<string, string>()
  for (const message of prompt) {
    if (message.role === 'user') turns.push({ prompt: lastText(message), batches: [] })
    if (message.role === 'assistant') {
      for (const part of message.content) {
        if (part.type !== 'tool-call') continue
        const { command, path, prompt: task } = Object(part.input) as Record<string, unknown>
        calls.set(part.toolCallId, `${part.toolName} ${command ?? path ?? task ?? ''}`.trimEnd())
      }
    }
    if (message.role === 'tool') {
      const results = message.content.filter((part) => part.type === 'tool-result')
      turns
        .at(-1)
        ?.batches.push(results.map((part) => ({ call: calls.get(part.toolCallId) ?? '', ...read(part.output) })))
    }
  }
  return turns
}

function lastText({ content }: Extract<LanguageModelV3Message, { role: 'user' }>): string {
  return content.findLast((part) => part.type === 'text')?.text ?? ''
}

function read(output: LanguageModelV3ToolResultOutput): Omit<Result, 'call'> {
  if (output.type === 'execution-denied') return { ok: false, text: output.reason ?? 'Denied.' }
  const text = typeof output.value === 'string' ? output.value : JSON.stringify(output.value)
  return { ok: !output.type.startsWith('error'), text: text.trim() }
}
