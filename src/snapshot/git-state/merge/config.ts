import { type ConfigPiece, keysThatDiffer, parseConfig, valuesOf } from '../formats/config.ts'

/** Merges key by key, and keeps the text of all other lines. `kept` names the keys that could not be moved. */
export function mergeConfig(
  now: Buffer,
  from: Buffer,
  to: Buffer,
  mustStay: (key: string) => boolean,
): { merged: Buffer; kept: string[] } {
  const changed = keysThatDiffer(from, to)
  if (now.equals(from) && !changed.some(mustStay)) return { merged: to, kept: [] }
  let pieces = parseConfig(now)
  const wanted = parseConfig(to)
  const [nowValues, fromValues, toValues] = [valuesOf(pieces), valuesOf(parseConfig(from)), valuesOf(wanted)]
  const pending = changed.filter((key) => nowValues.get(key) !== toValues.get(key))
  const kept = pending.filter((key) => nowValues.get(key) !== fromValues.get(key) || mustStay(key))
  if (kept.length === pending.length) return { merged: now, kept }
  for (const key of pending) if (!kept.includes(key)) pieces = withKeyFrom(pieces, wanted, key)
  // A header may share its line with a setting. If that setting went, the next line must not move up beside it.
  const text = pieces.map(({ text }) => (text.endsWith(']') ? `${text}\n` : text)).join('')
  return { merged: Buffer.from(text, 'latin1'), kept }
}

function withKeyFrom(pieces: readonly ConfigPiece[], wanted: readonly ConfigPiece[], key: string): ConfigPiece[] {
  const settings = wanted.filter((piece) => piece.key === key)
  const section = (settings[0] ?? pieces.find((piece) => piece.key === key))?.section
  const isInSection = (piece: ConfigPiece): boolean => piece.section === section && piece.kind !== 'filler'
  const header = wanted.find((piece) => piece.kind === 'header' && piece.section === section)
  const others = pieces.filter((piece) => piece.key !== key)
  if (settings.length === 0) {
    const isEmpty = !header && !others.some((piece) => isInSection(piece) && piece.kind === 'setting')
    return isEmpty ? others.filter((piece) => !isInSection(piece)) : others
  }
  const first = pieces.findIndex((piece) => piece.key === key)
  const position = first >= 0 ? first : others.findLastIndex(isInSection) + 1
  if (position === 0 && header) return [...others, header, ...settings]
  return others.toSpliced(position, 0, ...settings)
}

/** Takes only `core.worktree` from `other`. It is how a submodule's git folder finds its files. */
export function withWorktreeOf(config: Buffer, other: Buffer): Buffer {
  return mergeConfig(config, config, other, (key) => key !== 'core.worktree').merged
}
