import { createGoogleGenerativeAI } from '@ai-sdk/google'
import { type Dialect, demand, demandAnswered, halves, KEY, USAGE, uniqueId } from './dialect.ts'

interface Part {
  text?: string
  thought?: boolean
  thoughtSignature?: string
  functionCall?: { name: string; args?: unknown }
  functionResponse?: { name: string }
}

interface Body {
  systemInstruction?: unknown
  tools?: { functionDeclarations?: { parameters?: unknown }[] }[]
  contents: { role: string; parts: Part[] }[]
}

interface Event {
  candidates?: { content?: { role: string; parts: Part[] }; finishReason?: string }[]
  usageMetadata?: object
}

/** Shared by all mocks. It starts with the value that Gemini takes for a call that it did not make. */
const signatures = new Set(['skip_thought_signature_validator'])

const partsOf = (event: Event): Part[] => event.candidates?.[0]?.content?.parts ?? []

export const google: Dialect<Body, Event> = {
  basePath: '/v1beta',
  modelId: 'gemini-3-pro-preview',
  route: /^\/v1beta\/models\/[^/]+:streamGenerateContent/,
  model: (baseURL, modelId) => createGoogleGenerativeAI({ baseURL, apiKey: KEY })(modelId),

  encode({ reasoning = '', text, calls }) {
    const parts: Part[] = [
      ...halves(reasoning).map((text) => ({ text, thought: true })),
      ...text.map((text) => ({ text })),
      ...calls.map(({ name, args }, index) => ({
        functionCall: { name, args: JSON.parse(args) },
        ...(index === 0 && { thoughtSignature: uniqueId('sig') }),
      })),
    ]
    const last = { text: '', ...(!calls.length && { thoughtSignature: uniqueId('sig') }) }
    return [
      ...parts.map((part) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] })),
      {
        candidates: [{ content: { role: 'model', parts: [last] }, finishReason: 'STOP' }],
        usageMetadata: {
          promptTokenCount: USAGE.input,
          cachedContentTokenCount: USAGE.cached,
          candidatesTokenCount: USAGE.output,
        },
      },
    ]
  },

  isDelta: (event) => partsOf(event).some((part) => part.text || part.functionCall),

  error(status, message, code) {
    const names: Record<number, string> = { 401: 'UNAUTHENTICATED', 429: 'RESOURCE_EXHAUSTED' }
    const name = code ?? names[status] ?? (status < 500 ? 'INVALID_ARGUMENT' : 'UNAVAILABLE')
    return { error: { code: status, message, status: name } }
  },

  watch: () => (event) => {
    for (const { thoughtSignature } of partsOf(event)) if (thoughtSignature) signatures.add(thoughtSignature)
  },

  check({ contents, tools }) {
    for (const [index, { parameters = {} }] of (tools?.[0]?.functionDeclarations ?? []).entries()) {
      const where = `tools[0].function_declarations[${index}].parameters`
      JSON.stringify(parameters, (_, schema) => {
        demand(schema?.type !== 'array' || schema.items?.constructor === Object, `${where}: items: missing field`)
        return schema
      })
    }
    demand(contents.at(-1)?.role === 'user', 'the request must end on a user message')
    for (const [index, { parts }] of contents.entries()) {
      demand(
        parts.some((part) => part.text !== ''),
        'a message is empty',
      )
      demandAnswered(
        (contents[index - 1]?.parts ?? []).flatMap((part) => part.functionCall?.name ?? []),
        parts.flatMap((part) => part.functionResponse?.name ?? []),
      )
      for (const { thoughtSignature } of parts) {
        demand(!thoughtSignature || signatures.has(thoughtSignature), 'a thought signature was changed')
      }
      for (const [position, call] of parts.filter((part) => part.functionCall).entries()) {
        demand(call.functionCall?.name, 'function_call.name: Name cannot be empty')
        demand(call.functionCall?.args?.constructor === Object, 'the arguments of a call must be an object')
        if (position === 0) demand(call.thoughtSignature, 'the first call lacks its thought signature')
        else demand(!call.thoughtSignature?.startsWith('sig'), 'only the first parallel call has a thought signature')
      }
    }
  },

  flatten: ({ systemInstruction, tools, contents }) => [
    { systemInstruction, tools },
    ...contents.flatMap(({ role, parts }) => parts.map((part) => ({ role, ...part }))),
  ],
}
