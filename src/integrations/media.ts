import { type Content, messageOf } from '../messages/index.ts'
import { checkImage } from '../tools/check-image.ts'

export type ContentPart = Exclude<Content, string>[number]

/** An image that providers take, or else a note. One that they refuse would fail every later request. */
export function mediaPart(mediaType: string, data: string): ContentPart {
  if (!mediaType.startsWith('image/')) return leftOut(mediaType, 'a result holds only text and images')
  try {
    return checkImage(mediaType, Buffer.from(data, 'base64')).image
  } catch (error) {
    return { type: 'text', text: `[Left out: ${messageOf(error)}]` }
  }
}

export function leftOut(what: string, why: string): ContentPart {
  return { type: 'text', text: `[Left out: ${what}, as ${why}.]` }
}
