import { ChevronRight } from 'lucide-react'
import { type ReactNode, useState } from 'react'

interface FoldProps {
  summary: ReactNode
  /** Beside the summary, and outside its button. */
  action?: ReactNode
  /** Followed until the reader opens or closes it. */
  open?: boolean
  children: ReactNode
}

/** A disclosure whose content is not rendered while it is closed. */
export function Fold({ summary, action, open: suggested = false, children }: FoldProps): ReactNode {
  const [chosen, setChosen] = useState<boolean>()
  const open = chosen ?? suggested
  return (
    <>
      <div className="fold-head">
        <button type="button" className="fold-toggle" aria-expanded={open} onClick={() => setChosen(!open)}>
          <ChevronRight className="chevron" aria-hidden />
          {summary}
        </button>
        {action}
      </div>
      {open && <div className="fold-body">{children}</div>}
    </>
  )
}
