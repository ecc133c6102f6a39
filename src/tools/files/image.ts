import { readFile } from 'node:fs/promises'
import { type ImageMeta, imageMeta } from 'image-meta'
import { BelayError, type Content, type ImageContent } from '../../messages/index.ts'
import { fileStats, type Place } from '../paths.ts'

const MEDIA_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
}

// An image that a provider refuses would fail every later request of the conversation, so the limits are checked here.
/** 5 MB as base64. */
const MAX_MB = 3.75
const MAX_PIXELS = 8_000

export function isImagePath(path: string): boolean {
  return /\.(png|jpe?g|gif|webp)$/i.test(path)
}

export async function readImage(place: Place, signal: AbortSignal): Promise<Content> {
  const { path } = place
  assertSize(path, fileStats(place).size)
  const { image, width, height } = checkImage(path, await readFile(place.absolute, { signal }))
  return [{ type: 'text', text: `${path} (${width}x${height})` }, image]
}

/** The image as a model can take it. `name` is how an error calls it. */
export function checkImage(name: string, bytes: Buffer): { image: ImageContent; width: number; height: number } {
  assertSize(name, bytes.length)
  const meta = identify(bytes)
  const mediaType = MEDIA_TYPES[meta?.type ?? '']
  if (!meta || !mediaType) throw new BelayError('not-an-image', `${name} does not hold a PNG, JPEG, GIF or WebP image.`)
  const { width, height } = meta
  if (Math.max(width, height) > MAX_PIXELS) throw tooLarge(name, `${MAX_PIXELS} pixels a side`)
  return { image: { type: 'image', mediaType, data: bytes.toString('base64') }, width, height }
}

function assertSize(name: string, bytes: number): void {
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
