import { readFile } from 'node:fs/promises'
import { type ImageMeta, imageMeta } from 'image-meta'
import { BelayError, type Content } from '../messages/index.ts'
import { fileStats, type Place } from './paths.ts'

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
  const tooLarge = (limit: string): BelayError =>
    new BelayError('too-large', `${path} is over the ${limit} that an image may have. Read a smaller copy.`)
  if (fileStats(place).size > MAX_MB * 2 ** 20) throw tooLarge(`${MAX_MB} MB`)
  const bytes = await readFile(place.absolute, { signal })
  const meta = identify(bytes)
  const mediaType = MEDIA_TYPES[meta?.type ?? '']
  if (!meta || !mediaType) {
    throw new BelayError(
      'not-an-image',
      `${path} does not hold a PNG, JPEG, GIF or WebP image. Inspect it with the shell.`,
    )
  }
  if (Math.max(meta.width, meta.height) > MAX_PIXELS) throw tooLarge(`${MAX_PIXELS} pixels a side`)
  return [
    { type: 'text', text: `${path} (${meta.width}x${meta.height})` },
    { type: 'image', mediaType, data: bytes.toString('base64') },
  ]
}

function identify(bytes: Buffer): ImageMeta | undefined {
  try {
    return imageMeta(bytes)
  } catch {
    return undefined
  }
}
