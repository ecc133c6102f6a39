import type { ReactNode } from 'react'
import icon from '../../icon.svg'

/** Fills the place of a conversation where there is none to show. */
export function Splash({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="splash">
      <div className="column">
        <img src={icon} alt="" width={44} height={44} />
        <h2>{title}</h2>
        {children}
      </div>
    </div>
  )
}
