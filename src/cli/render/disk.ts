export function diskLine({ before, after }: { before: number; after: number }): string {
  return `Freed ${size(Math.max(before - after, 0))}. Snapshots now take ${size(after)}.`
}

function size(bytes: number): string {
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`
}
