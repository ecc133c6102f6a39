import { Paperclip } from 'lucide-react'
import type { ReactNode } from 'react'
import { type FilePart, revealed } from '../../belay.ts'
import { Fold } from '../controls/fold.tsx'

/** An image is shown only where its bytes are at hand. */
export function imageSource({ mediaType, data }: Pick<FilePart, 'mediaType' | 'data'>): string | undefined {
  const isAtHand = /^image\/(png|jpeg|gif|webp)$/.test(mediaType) && !/^https?:/i.test(data)
  return isAtHand ? `data:${mediaType};base64,${data}` : undefined
}

export function Attachment({ mediaType, data, filename }: Omit<FilePart, 'id' | 'type'>): ReactNode {
  const source = imageSource({ mediaType, data })
  if (source) return <img className="attachment" src={source} alt={filename ?? 'Attached'} />
  return (
    <span className="tag">
      <Paperclip aria-hidden /> {revealed(filename ?? mediaType)}
    </span>
  )
}

/** A text file, which is sent as a text part of its prompt. */
export function TextAttachment({ filename, content }: { filename: string; content: string }): ReactNode {
  return (
    <div className="text-attachment">
      <Fold summary={revealed(filename)}>
        <pre>{content}</pre>
      </Fold>
    </div>
  )
}
