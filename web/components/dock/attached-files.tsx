import { FileText, Paperclip, X } from 'lucide-react'
import { memo, type ReactNode, useRef } from 'react'
import { revealed } from '../../belay.ts'
import { type Attached, attachmentName } from '../../input/attachments.ts'
import { ATTACHMENT_LIMITS } from '../../input/read-attachment.ts'
import { SCALED_SUFFIX } from '../../input/scale-image.ts'
import { IconButton } from '../controls/button.tsx'
import { imageSource } from '../conversation/attachment.tsx'

export function AttachButton({ onAttach }: { onAttach(files: File[]): void }): ReactNode {
  const picker = useRef<HTMLInputElement>(null)
  return (
    <>
      <IconButton
        label="Attach files"
        title={`Attach ${ATTACHMENT_LIMITS}`}
        icon={Paperclip}
        onClick={() => picker.current?.click()}
      />
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          onAttach([...(target.files ?? [])])
          // Otherwise the same file could not be chosen again.
          target.value = ''
        }}
      />
    </>
  )
}

/** The files in the message box. */
export function AttachedFiles({ files, onRemove }: { files: Attached[]; onRemove(file: Attached): void }): ReactNode {
  if (files.length === 0) return null
  return (
    <ul className="attached" aria-label="Attachments">
      {files.map((file, index) => {
        const name = revealed(attachmentName(file))
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: two files may have one name, and a row has no state
          <li key={index}>
            <Thumbnail file={file} />
            <span className="clip" title={name}>
              {name.replace(SCALED_SUFFIX, '')}
            </span>
            {name.endsWith(SCALED_SUFFIX) && <span className="tag">Scaled down</span>}
            <IconButton label={`Remove ${name}`} icon={X} onClick={() => onRemove(file)} />
          </li>
        )
      })}
    </ul>
  )
}

/** An image's address holds all its bytes, so it is not built again for each keystroke. */
const Thumbnail = memo(({ file }: { file: Attached }): ReactNode => {
  const source = file.type === 'file' && imageSource(file)
  return source ? <img src={source} alt="" /> : <FileText aria-hidden />
})
