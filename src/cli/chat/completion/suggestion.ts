import type { ListRow } from '../../terminal/list.ts'

export interface Suggestion extends ListRow {
  /** Takes the place of what was typed. Without a space at its end, completion goes on after it. */
  text: string
}

export interface Suggestions {
  /** The text before the cursor that a suggestion replaces. */
  typed: string
  items: Suggestion[]
  /** Whether Enter takes the first one. Otherwise it sends what was typed, unless the person has moved in the menu. */
  takesEnter: boolean
}
