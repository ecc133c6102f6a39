import { BelayError } from '../../messages/index.ts'
import type { Worktree } from './worktree.ts'

/** Counts the files and bytes of one scan, and throws `too-many-files` when they exceed the limits. */
export class ScanBudget {
  readonly #worktree: Worktree
  #files = 0
  #bytes = 0

  constructor(worktree: Worktree) {
    this.#worktree = worktree
  }

  spend(files: number, bytes: number): void {
    const { limits, path } = this.#worktree
    this.#files += files
    if (bytes <= limits.maxFileBytes) this.#bytes += bytes
    if (this.#files <= limits.maxFiles && this.#bytes <= limits.maxTotalBytes) return
    const limit = this.#files > limits.maxFiles ? `${limits.maxFiles} files` : `${limits.maxTotalBytes} bytes`
    const advice = 'Edits can be undone, but shell commands cannot. Work in a smaller folder, or ignore more.'
    throw new BelayError('too-many-files', `${path} holds over ${limit}, too much to snapshot. ${advice}`)
  }
}
