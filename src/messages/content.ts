export type Json = null | string | number | boolean | Json[] | { [key: string]: Json | undefined }

/** Signatures, item ids and the like, by provider. They go back to the provider as they came. */
export type ProviderMetadata = Record<string, { [key: string]: Json | undefined }>

export interface TextContent {
  type: 'text'
  text: string
}

export interface ImageContent {
  type: 'image'
  mediaType: string
  /** Base64. */
  data: string
}

/** What a tool gives the model. */
export type Content = string | (TextContent | ImageContent)[]

/** The text of a tool's content, with a placeholder for each image. */
export function contentText(content: Content = ''): string {
  if (typeof content === 'string') return content
  return content.map((item) => (item.type === 'text' ? item.text : `[${item.mediaType}]`)).join('\n')
}

/** How much of a running call's output is kept for display, in characters. */
const LIVE_OUTPUT_LIMIT = 64_000

/** Joins live output, keeping only the end of a long one. */
export function appendOutput(output: string, more: string): string {
  const joined = output + more
  // Cutting to half spreads the cost of the copy over many appends.
  return joined.length > LIVE_OUTPUT_LIMIT ? joined.slice(-LIVE_OUTPUT_LIMIT / 2) : joined
}

export function isContent(content: Content | undefined): content is Content {
  if (!Array.isArray(content)) return typeof content === 'string'
  return content.every((item) =>
    item?.type === 'image'
      ? typeof item.data === 'string' && typeof item.mediaType === 'string'
      : item?.type === 'text' && typeof item.text === 'string',
  )
}
