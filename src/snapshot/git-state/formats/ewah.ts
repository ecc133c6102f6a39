/** Reads one of git's compressed bitmaps. See "Serialization format for an EWAH bitmap" in git's bitmap-format. */
export function readBitmap(data: Buffer, start: number): { positions: number[]; end: number } {
  const size = data.readUInt32BE(start)
  const wordsEnd = start + 8 + data.readUInt32BE(start + 4) * 8
  const positions: number[] = []
  let position = 0
  for (let at = start + 8; at < wordsEnd; ) {
    const marker = data.readBigUInt64BE(at)
    at += 8
    const runEnd = position + Number((marker >> 1n) & 0xffffffffn) * 64
    if (marker & 1n) for (; position < Math.min(runEnd, size); position++) positions.push(position)
    position = runEnd
    for (let literals = Number(marker >> 33n); literals > 0; literals--, at += 8, position += 64) {
      for (let word = data.readBigUInt64BE(at), bit = 0; word > 0n; word >>= 1n, bit++) {
        if (word & 1n) positions.push(position + bit)
      }
    }
  }
  return { positions, end: wordsEnd + 4 }
}
