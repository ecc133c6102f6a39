// Keeps a list of diffs within limits, so that what is stored and sent does not grow with what a command does.

import type { ChangeSummary } from '../session.ts'
import { NO_CHANGES, summaryOf } from '../session.ts'
import type { FileDiff } from './patch.ts'

/** The diffs of some changes, as far as they fit in a message or an event. */
export interface DiffSummary {
  diffs: FileDiff[]
  /** Present if there are more files than `diffs` lists. It counts all of them. */
  total?: ChangeSummary
}

/** Which diffs to read. By default, all of them in full. */
export interface DiffOptions {
  /** Only these files and folders, relative to the worktree. */
  paths?: readonly string[] | undefined
  /** How many characters the patches may have together. Every file is listed, and one that does not fit is `omitted`. */
  maxLength?: number | undefined
}

/** A limit that is absent does not apply. Lengths are in characters. */
export interface DiffLimits {
  files?: number | undefined
  length?: number | undefined
  fileLength?: number | undefined
}

export const SUMMARY_LIMITS = { files: 200, length: 256_000, fileLength: 64_000 } as const satisfies DiffLimits

const LEFT_OUT = "This diff is left out to save space. Ask for it by the file's path.\n"

/** Gathers diffs in order. It counts all of them, and keeps what fits. */
export class DiffList {
  readonly #diffs: FileDiff[] = []
  readonly #total = { ...NO_CHANGES }
  readonly #limits: DiffLimits
  #length = 0

  constructor(limits: DiffLimits) {
    this.#limits = limits
  }

  /** What is left of the limits. */
  get room(): DiffLimits {
    const { files, length, fileLength } = this.#limits
    return {
      ...(files !== undefined && { files: files - this.#diffs.length }),
      ...(length !== undefined && { length: length - this.#length }),
      ...(fileLength !== undefined && { fileLength }),
    }
  }

  get summary(): DiffSummary {
    return { diffs: this.#diffs, ...(this.#total.files > this.#diffs.length && { total: this.#total }) }
  }

  /** Whether the next diff would keep a patch of this length. */
  fits(patchLength: number): boolean {
    const { length = Infinity, fileLength = Infinity } = this.#limits
    return !this.#isFull && patchLength <= Math.min(length - this.#length, fileLength)
  }

  add(diff: FileDiff): void {
    this.#count(diff, 1)
    this.#keep(diff)
  }

  addAll(summary: DiffSummary): void {
    const total = totalOf(summary)
    this.#count(total, total.files)
    for (const diff of summary.diffs) this.#keep(diff)
  }

  get #isFull(): boolean {
    return this.#diffs.length >= (this.#limits.files ?? Infinity)
  }

  #count({ additions, deletions }: Omit<ChangeSummary, 'files'>, files: number): void {
    this.#total.additions += additions
    this.#total.deletions += deletions
    this.#total.files += files
  }

  #keep(diff: FileDiff): void {
    if (this.#isFull) return
    // A diff without lines is one sentence, as for a binary or a private file.
    if (diff.omitted || diff.additions + diff.deletions === 0) this.#diffs.push(diff)
    else if (!this.fits(diff.patch.length)) this.#diffs.push(withoutPatch(diff, diff.patch.length))
    else {
      this.#length += diff.patch.length
      this.#diffs.push(diff)
    }
  }
}

/** `length` is that of the patch that is left out. */
export function withoutPatch(diff: Omit<FileDiff, 'patch'>, length: number): FileDiff {
  return { ...diff, patch: LEFT_OUT, omitted: { length } }
}

export function within(diffs: FileDiff[], limits: DiffLimits): DiffSummary {
  const list = new DiffList(limits)
  list.addAll({ diffs })
  return list.summary
}

export function totalOf({ diffs, total }: DiffSummary): ChangeSummary {
  return total ?? summaryOf(diffs)
}

/** The fields of the `session.diff` event that carries a summary. */
export function diffEventFields({ diffs, total }: DiffSummary): { files: FileDiff[]; total?: ChangeSummary } {
  return { files: diffs, ...(total && { total }) }
}

/** Format 1 stored each diff of a turn in full. This gives such a prompt the summary that it would get today. */
export function withBoundedSummary<T extends { summary?: DiffSummary }>(message: T): T {
  const { summary } = message
  return summary && !summary.total ? { ...message, summary: within(summary.diffs, SUMMARY_LIMITS) } : message
}
