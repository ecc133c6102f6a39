import type { Stats } from 'node:fs'
import type { Entry } from '../../messages/index.ts'
import type { CoverageGap } from '../git/folders.ts'

/** What is at a path, or `undefined` if nothing is. With a `gap`, something is there whose content is not stored. */
export type PathState = (Entry & { gap?: CoverageGap }) | undefined

/** A string that changes when a file does, and can be made without reading the file. */
export function stampOf({ size, mtimeMs, ctimeMs }: Pick<Stats, 'size' | 'mtimeMs' | 'ctimeMs'>): string {
  return `${size} ${mtimeMs} ${ctimeMs}`
}

export function isSameState(a: PathState, b: PathState): boolean {
  return a?.mode === b?.mode && a?.hash === b?.hash && a?.gap?.stamp === b?.gap?.stamp
}
