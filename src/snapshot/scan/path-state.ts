import type { Stats } from 'node:fs'
import type { Entry } from '../../messages/index.ts'
import type { Gap } from '../git/folders.ts'

/** What is at a path now. With a `gap`, something is there whose content is not known. */
export type Found = (Entry & { gap?: Gap }) | undefined

export function stampOf({ size, mtimeMs, ctimeMs }: Pick<Stats, 'size' | 'mtimeMs' | 'ctimeMs'>): string {
  return `${size} ${mtimeMs} ${ctimeMs}`
}

export function same(a: Found, b: Found): boolean {
  return a?.mode === b?.mode && a?.hash === b?.hash && a?.gap?.stamp === b?.gap?.stamp
}
