import { memo, type ReactNode } from 'react'
import { exactPieces } from '../../state/exact.ts'

/** Text in which nothing can hide. A mark has a look of its own, so no text can pass for one. */
export const ExactText = memo(
  ({ text }: { text: string }): ReactNode =>
    exactPieces(text).map((piece, at) =>
      piece.isMark ? (
        // biome-ignore lint/suspicious/noArrayIndexKey: pieces never move
        <mark key={at} className="unseen">
          {piece.text}
        </mark>
      ) : (
        piece.text
      ),
    ),
)
