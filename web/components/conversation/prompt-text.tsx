import { type ReactNode, useRef, useState } from 'react'
import { flushSync } from 'react-dom'
import { count } from '../../belay.ts'
import { Button } from '../controls/button.tsx'

/** What a folded prompt shows. A prompt is folded only if it is twice as long, so that unfolding is worth a click. */
const FOLDED = { lines: 10, characters: 1_000 }

/** What a person typed. A long text starts folded. */
export function PromptText({ text }: { text: string }): ReactNode {
  const [open, setOpen] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  const lines = text.split('\n')
  const hasManyLines = lines.length > 2 * FOLDED.lines
  if (!hasManyLines && text.length <= 2 * FOLDED.characters) return <p>{text}</p>

  function toggle(): void {
    flushSync(() => setOpen(!open))
    if (open) button.current?.scrollIntoView({ block: 'nearest' })
  }

  // The cut may fall inside a surrogate pair.
  const start = lines
    .slice(0, FOLDED.lines)
    .join('\n')
    .slice(0, FOLDED.characters)
    .replace(/\p{Cs}$/u, '')
  const size = hasManyLines ? count(lines.length, 'line') : count(text.length, 'character')
  return (
    <div className="long-prompt">
      <p>{open ? text : `${start}…`}</p>
      <Button ref={button} aria-expanded={open} onClick={toggle}>
        {open ? 'Show less' : `Show all ${size}`}
      </Button>
    </div>
  )
}
