import { type ImageMeta, imageMeta } from 'image-meta'
import { BelayError, type ImageContent } from '../messages/index.ts'

const MEDIA_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
}

// An image that a provider refuses would fail every later request of the conversation, so the limits are checked here.
/** This is 5 MB once it is encoded as base64. */
const MAX_MB = 3.75
const MAX_PIXELS = 8_000

/** Checks that providers accept the image, and converts it to message content. Errors refer to it by `name`. */
export function checkImage(name: string, bytes: Buffer): { image: ImageContent; width: number; height: number } {
  assertImageSize(name, bytes.length)
  const meta = identify(bytes)
  const mediaType = MEDIA_TYPES[meta?.type ?? '']
  if (!meta || !mediaType) throw new BelayError('not-an-image', `${name} does not hold a PNG, JPEG, GIF or WebP image.`)
  const { width, height } = meta
  if (Math.max(width, height) > MAX_PIXELS) throw tooLarge(name, `${MAX_PIXELS} pixels a side`)
  return { image: { type: 'image', mediaType, data: bytes.toString('base64') }, width, height }
}

export function assertImageSize(name: string, bytes: number): void {
  if (bytes > MAX_MB * 2 ** 20) throw tooLarge(name, `${MAX_MB} MB`)
}

function tooLarge(name: string, limit: string): BelayError {
  return new BelayError('too-large', `${name} is over the ${limit} that an image may have. Use a smaller copy.`)
}

function identify(bytes: Buffer): ImageMeta | undefined {
  try {
    return imageMeta(bytes)
  } catch {
    return undefined
  }
}
