// The paths that a person has kept or taken back by name. These choices hold until the pending undo ends.
import type { RevertOptions } from '../../../src/exports/session.ts'
import { isGitSlot, isWithin, pathOf } from './state.ts'

export class Choices {
  readonly #takenBack: string[] = []
  #kept: string[] = []
  #keepsGit = false
  readonly #boundaries: { files?: string; conversation?: string } = {}

  /** Call it for each undo that went ahead. */
  add({ messageId, only, paths, keep = [], git }: RevertOptions): void {
    if (paths) {
      this.#takenBack.push(...paths)
      this.#kept = this.#kept.filter((kept) => !paths.some((path) => isWithin(path, kept)))
      return
    }
    const moved = only ? [only] : (['files', 'conversation'] as const)
    // The same undo again replaces what was kept.
    if (only !== 'conversation' && moved.every((which) => this.#boundaries[which] === messageId)) {
      this.#kept = []
      this.#keepsGit = false
    }
    for (const which of moved) this.#boundaries[which] = messageId
    this.#kept.push(...keep)
    this.#keepsGit ||= git === false
  }

  /** Whether a boundary that moves forward leaves the slot undone. */
  holds(slot: string): boolean {
    const isNamed = [...this.#takenBack, ...this.#kept].some((name) => isWithin(name, pathOf(slot)))
    return isNamed || (this.#keepsGit && isGitSlot(slot))
  }
}
