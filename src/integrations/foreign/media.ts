import { imageMeta } from 'image-meta'
import { type Content, messageOf } from '../../messages/index.ts'

export type ContentPart = Exclude<Content, string>[number]

const MEDIA_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
}
const MAX_BASE64 = 5 * 2 ** 20
const MAX_PIXELS = 8_000

/** An image that providers take, or else a note. One that they refuse would fail every later request. */
export function mediaPart(mediaType: string, data: string): ContentPart {
  if (!mediaType.startsWith('image/')) return leftOut(mediaType, 'a result holds only text and images')
  if (data.length > MAX_BASE64) return leftOut(mediaType, 'it is over 5 MB as base64')
  try {
    const { type = '', width, height } = imageMeta(Buffer.from(data, 'base64'))
    const actual = MEDIA_TYPES[type]
    if (!actual) return leftOut(mediaType, 'it is not PNG, JPEG, GIF or WebP')
    if (Math.max(width, height) > MAX_PIXELS) return leftOut(mediaType, `it is over ${MAX_PIXELS} pixels a side`)
    return { type: 'image', mediaType: actual, data }
  } catch (error) {
    return leftOut(mediaType, `it cannot be read (${messageOf(error)})`)
  }
}

export function leftOut(what: string, why: string): ContentPart {
  return { type: 'text', text: `[Left out: ${what}, as ${why}.]` }
}
