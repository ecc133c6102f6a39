import type { Content } from '../../messages/index.ts'
import { bytesOf, type FileEntry } from '../../workspace/index.ts'
import { assertImageSize, checkImage } from '../check-image.ts'

export function isImagePath(path: string): boolean {
  return /\.(png|jpe?g|gif|webp)$/i.test(path)
}

export async function readImage(file: FileEntry): Promise<Content> {
  const { path, size } = file
  assertImageSize(path, size)
  const { image, width, height } = checkImage(path, await bytesOf(file))
  return [{ type: 'text', text: `${path} (${width}x${height})` }, image]
}
