import type { DiskUse } from '../../snapshot/index.ts'

export function diskLine({ before, after, repaired = [], failed = [] }: DiskUse): string {
  return [
    `Freed ${size(Math.max(before - after, 0))}. Snapshots now take ${size(after)}.`,
    ...repaired.map((repository) => `${repository} was damaged, and has been repaired.`),
    ...failed.map(({ repository }) => `${repository} could not be packed, and is not counted.`),
  ].join('\n')
}

export function size(bytes: number): string {
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}
