import { imageMeta } from 'image-meta'
import { type Attached, attachedText } from './attachments.ts'
import { scaleDown } from './scale-image.ts'

/** As base64, this much still fits among a session's queued prompts, and in the browser's storage for a tab. */
const MAX_MB = 2.5
const MAX_FILES = 20
/** Providers refuse a larger image, in this request and in every later one. */
const MAX_PIXELS = 8_000
/** A larger image is scaled down, so that several photos fit in one message. */
const MAX_IMAGE_BYTES = 1e6
/** A larger file is refused unread, even if it is an image. */
const MAX_READ_BYTES = 50e6

export const ATTACHMENT_LIMITS = `images, PDFs and text files, up to ${MAX_MB} MB in all. Large images are scaled down`

const IMAGE_TYPES: Record<string, string> = {
  png: 'image/png',
  jpg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
}

/**
 * Reads a file that is to join `others`, or rejects with the reason why it cannot. Its bytes say what it is, since a
 * browser goes by the name, and takes `main.ts` for a video.
 */
export async function readAttachment(file: File, others: Attached[]): Promise<Attached> {
  const filename = file.name
  assertRoom(filename, file.size > MAX_READ_BYTES ? file.size : 0, others)
  const buffer = await file.arrayBuffer().catch(() => {
    throw new Error(`${filename} cannot be read. If it is a folder, attach the files in it.`)
  })
  const bytes = new Uint8Array(buffer)
  if (bytes.length === 0) throw new Error(`${filename} is empty.`)
  const image = imageOf(bytes)
  const room = Math.min(MAX_IMAGE_BYTES, MAX_MB * 1e6 - sizeOfAll(others))
  const isTooWide = image !== undefined && image.longestSide > MAX_PIXELS
  if (image && (isTooWide || bytes.length > room)) {
    // An image that the browser cannot decode is taken or refused as it is.
    const scaled = await scaleDown(file, room).catch(() => undefined)
    if (scaled) {
      assertRoom(filename, scaled.size, others)
      const data = toBase64(new Uint8Array(await scaled.arrayBuffer()))
      return { type: 'file', mediaType: 'image/jpeg', filename: scaled.name, data }
    }
  }
  if (isTooWide) throw new Error(`${filename} is over the ${MAX_PIXELS} pixels a side that an image may have.`)
  assertRoom(filename, bytes.length, others)
  const mediaType = isPdf(bytes) ? 'application/pdf' : image?.mediaType
  if (mediaType) return { type: 'file', mediaType, filename, data: toBase64(bytes) }
  const text = decode(bytes)
  if (text === undefined) throw new Error(`${filename} is not text, a PDF, or a PNG, JPEG, GIF or WebP image.`)
  return attachedText(filename, text)
}

function assertRoom(filename: string, size: number, others: Attached[]): void {
  if (others.length >= MAX_FILES) throw new Error(`${filename} does not fit: a message may have ${MAX_FILES} files.`)
  const total = sizeOfAll(others) + size
  if (total <= MAX_MB * 1e6) return
  const megabytes = Math.ceil(total / 1e5) / 10
  const cause = others.length > 0 ? `With ${filename} the files come to` : `${filename} has`
  throw new Error(`${cause} ${megabytes} MB, and a message may have ${MAX_MB} MB.`)
}

function sizeOfAll(parts: Attached[]): number {
  return parts.reduce((sum, part) => sum + sizeOf(part), 0)
}

function sizeOf(part: Attached): number {
  return part.type === 'file' ? (part.data.length * 3) / 4 : new Blob([part.text]).size
}

function isPdf(bytes: Uint8Array): boolean {
  return String.fromCharCode(...bytes.subarray(0, 5)) === '%PDF-'
}

function imageOf(bytes: Uint8Array): { mediaType: string; longestSide: number } | undefined {
  let image: ReturnType<typeof imageMeta>
  try {
    image = imageMeta(bytes)
  } catch {
    return undefined
  }
  const mediaType = IMAGE_TYPES[image.type ?? '']
  return mediaType ? { mediaType, longestSide: Math.max(image.width, image.height) } : undefined
}

/** Reads UTF-16 with a byte order mark, UTF-8, and failing that Windows-1252. Gives nothing for a binary file. */
function decode(bytes: Uint8Array): string | undefined {
  const marked = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[bytes.subarray(0, 2).join()]
  let text: string
  try {
    text = new TextDecoder(marked ?? 'utf-8', { fatal: true }).decode(bytes)
  } catch {
    text = new TextDecoder('windows-1252').decode(bytes)
  }
  return text.includes('\0') ? undefined : text
}

function toBase64(bytes: Uint8Array): string {
  // A call takes only so many arguments.
  const chunk = 8_192
  let binary = ''
  for (let at = 0; at < bytes.length; at += chunk) binary += String.fromCharCode(...bytes.subarray(at, at + chunk))
  return btoa(binary)
}
