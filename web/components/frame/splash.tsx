import type { ReactNode } from 'react'
import icon from '../../icon.svg'

interface SplashProps {
  title: string
  /** It is all that the page shows, so its title is the page's heading. */
  alone?: boolean
  children: ReactNode
}

/** Fills the place of a conversation where there is none to show. */
export function Splash({ title, alone, children }: SplashProps): ReactNode {
  return (
    <div className="splash">
      <div className="column">
        <img src={icon} alt="" width={44} height={44} />
        <h2 aria-level={alone ? 1 : undefined}>{title}</h2>
        {children}
      </div>
    </div>
  )
}
