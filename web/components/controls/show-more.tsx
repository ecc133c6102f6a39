import type { ReactNode } from 'react'
import { count } from '../../belay.ts'
import { Button } from './button.tsx'

interface ShowMoreProps {
  /** How many are not shown yet. */
  left: number
  /** What one of them is called. */
  noun: string
  onClick(): void
}

/** The button at the end of a list that is shown a page at a time. It is absent once all is shown. */
export function ShowMore({ left, noun, onClick }: ShowMoreProps): ReactNode {
  if (left <= 0) return null
  return (
    <Button look="quiet" onClick={onClick}>
      Show more ({count(left, noun)} left)
    </Button>
  )
}
