import { Paperclip } from 'lucide-react'
import type { ReactNode } from 'react'
import type { FilePart } from '../../belay.ts'

/** An image is shown only where its bytes are at hand. */
export function Attachment({ mediaType, data, filename }: Omit<FilePart, 'id' | 'type'>): ReactNode {
  if (/^image\/(png|jpeg|gif|webp)$/.test(mediaType) && !/^https?:/i.test(data)) {
    return <img className="attachment" src={`data:${mediaType};base64,${data}`} alt={filename ?? 'Attached'} />
  }
  return (
    <span className="tag">
      <Paperclip aria-hidden /> {filename ?? mediaType}
    </span>
  )
}
