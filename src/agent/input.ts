import {
  BelayError,
  type Message,
  messageOf,
  newId,
  type Part,
  type PromptInput,
  type ProviderMetadata,
} from '../messages/index.ts'

export type InputPart = {
  /** Settings for this part by provider, as in the AI SDK. They are stored as its `providerMetadata`. */
  providerOptions?: ProviderMetadata
} & (
  | { type: 'text'; text: string }
  /** `data` is bytes, base64, or an http(s) URL for the provider to fetch. */
  | { type: 'file'; mediaType: string; data: string | Uint8Array | URL; filename?: string }
)

export type Input = string | readonly InputPart[]

export type HistoryMessage = Message | { role: 'user' | 'assistant'; content: string }

/** A provider would refuse any other data, in this request and in every later one. */
const FILE_DATA = /^(https?:\/\/\S+|(data:[^,]*;base64,)?[\w+/\r\n-]+[=\r\n]*)$/

/** Checks a prompt, and returns it as JSON. */
export function toPromptInput(input: Input): PromptInput {
  const given = typeof input === 'string' ? [{ type: 'text', text: input } as const] : input
  if (!Array.isArray(given)) throw invalid('A prompt is a string, or an array of text and file parts.')
  const parts = given.map((part, index) => ({ ...toPart(part, index), ...optionsOf(part, index) }))
  if (parts.every((part) => part.type === 'text' && part.text.trim() === '')) throw invalid('The prompt is empty.')
  return typeof input === 'string' ? input : parts
}

export function fromHistory(history: readonly HistoryMessage[]): Message[] {
  if (!Array.isArray(history)) throw new BelayError('invalid-history', 'history must be an array of messages.')
  return history.map((entry: HistoryMessage, index): Message => {
    if (entry?.role === 'user' || entry?.role === 'assistant') {
      if ('parts' in entry && Array.isArray(entry.parts)) return entry
      if ('content' in entry && typeof entry.content === 'string') {
        const parts: Part[] = [{ id: newId('prt'), type: 'text', text: entry.content }]
        return { id: newId('msg'), role: entry.role, createdAt: Date.now(), parts }
      }
    }
    const expected = "a message from an earlier result, or { role: 'user' | 'assistant', content: string }"
    throw new BelayError('invalid-history', `history[${index}] must be ${expected}.`)
  })
}

/** Gives nothing for a history that is malformed, which fails its run later, or that ends in the short form. */
export function lastMessageOf(history: readonly HistoryMessage[] | undefined): Message | undefined {
  const last = Array.isArray(history) ? history.at(-1) : undefined
  return Array.isArray(last?.parts) ? last : undefined
}

function toPart(part: InputPart, index: number): Exclude<PromptInput, string>[number] {
  if (part?.type === 'text' && typeof part.text === 'string') return { type: 'text', text: part.text }
  if (part?.type === 'file' && part.mediaType && part.data) {
    const { mediaType, filename } = part
    const data = part.data instanceof Uint8Array ? Buffer.from(part.data).toString('base64') : String(part.data)
    if (!FILE_DATA.test(data)) throw invalid(`The data of part ${index} must be bytes, base64 or an http(s) URL.`)
    return { type: 'file', mediaType, data: data.replace(/^data:[^,]*;base64,/, ''), ...(filename && { filename }) }
  }
  throw invalid(`Part ${index} of the prompt must be { type: 'text', text } or { type: 'file', mediaType, data }.`)
}

function optionsOf({ providerOptions }: InputPart, index: number): Pick<InputPart, 'providerOptions'> {
  if (providerOptions === undefined) return {}
  const what = `The providerOptions of part ${index}`
  if (!isRecord(providerOptions) || !Object.values(providerOptions).every(isRecord))
    throw invalid(`${what} must have an object for each provider, as in { openai: { imageDetail: 'low' } }.`)
  try {
    return { providerOptions: JSON.parse(JSON.stringify(providerOptions)) }
  } catch (error) {
    throw invalid(`${what} must be JSON: ${messageOf(error)}.`)
  }
}

function isRecord(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function invalid(message: string): BelayError {
  return new BelayError('invalid-input', message)
}
