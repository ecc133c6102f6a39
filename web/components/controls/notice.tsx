import type { LucideIcon } from 'lucide-react'
import type { ReactNode } from 'react'

interface NoticeProps {
  tone?: 'plain' | 'warning' | 'error'
  icon: LucideIcon
  spin?: boolean
  title?: string
  detail?: string
  /** Its buttons. */
  children?: ReactNode
}

export function Notice({ tone = 'plain', icon: Icon, spin, title, detail, children }: NoticeProps): ReactNode {
  return (
    <div className={`notice ${tone}`} role={tone === 'error' ? 'alert' : 'status'}>
      <Icon aria-hidden className={spin ? 'spin' : undefined} />
      <p>
        {title && <strong>{title}.</strong>} {detail}
      </p>
      {children && <div className="notice-buttons">{children}</div>}
    </div>
  )
}
