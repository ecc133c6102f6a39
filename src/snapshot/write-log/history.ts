// Folds a log's records into what happened to each path and repository.

import type { Heads, Uncovered } from '../../messages/index.ts'
import type { Saved } from './format.ts'
import type { Segment } from './segments.ts'

/** A saved state, and the segment that has its content, unless the store has that already under `hash`. */
export type Located = Saved & { segment: number; hash?: string }

/** One stretch during which the command held a path. Between two, someone else may have changed it. */
export interface Span<State> {
  before: State | undefined
  after: State | undefined
  /** False if the recorder died before it took the After. */
  isFinished: boolean
}

/** The times are those at which its two states were saved. */
export type TimedSpan<State> = Span<State> & { beganAt: number; endedAt: number }

export interface History {
  files: Map<string, TimedSpan<Located>[]>
  /** The states are ids. */
  repositories: Map<string, TimedSpan<string>[]>
  /** For each file that was only moved: its content if the command went on to destroy that, or else its last path. */
  moved: Map<string, Located | string>
  headsBefore: Heads
  uncovered: Uncovered[]
  /** Whether the command may have destroyed something that was not saved. */
  lostContent: boolean
}

export function historyOf(segments: readonly Segment[]): History {
  const history: History = {
    files: new Map(),
    repositories: new Map(),
    moved: new Map(),
    headsBefore: {},
    uncovered: [],
    lostContent: false,
  }
  const { files, repositories, moved, headsBefore, uncovered } = history
  const place = (state: Located | undefined, path: string): Located | undefined => {
    if (state?.moved && typeof moved.get(state.moved) !== 'object') moved.set(state.moved, path)
    return state
  }
  for (const { index: segment, records } of segments) {
    const located = (state: Saved | undefined): Located | undefined => state && Object.assign(state, { segment })
    for (const record of records) {
      switch (record.at) {
        case 'start':
          for (const [path, head] of Object.entries(record.heads)) headsBefore[path] ??= head
          break
        case 'before':
          begin(files, record, place(located(record.state), record.path))
          break
        case 'after':
          finish(files, record, place(located(record.state), record.path))
          break
        case 'again':
          Object.assign(files.get(record.path)?.at(-1) ?? {}, { isFinished: false })
          break
        case 'content':
          if (typeof moved.get(record.moved) !== 'object') moved.set(record.moved, { ...record.state, segment })
          break
        case 'git-before':
          begin(repositories, record, record.id)
          if (record.head) headsBefore[record.path] ??= record.head
          break
        case 'git-after':
          finish(repositories, record, record.id)
          for (const message of record.problems) uncovered.push({ path: record.path, reason: 'git', message })
          break
        case 'missed':
          uncovered.push(record.uncovered)
          history.lostContent ||= record.isLoss
      }
    }
  }
  return history
}

/** Joins the spans between which nobody else changed anything. */
export function joined<State>(spans: readonly Span<State>[], isSame: (a?: State, b?: State) => boolean): Span<State>[] {
  const result: Span<State>[] = []
  for (const span of spans) {
    const last = result.at(-1)
    if (last && isSame(last.after, span.before)) result[result.length - 1] = { ...span, before: last.before }
    else result.push(span)
  }
  return result
}

type Moment = { path: string; time: number }

function begin<State>(all: Map<string, TimedSpan<State>[]>, { path, time }: Moment, before: State | undefined): void {
  const spans = all.get(path) ?? []
  const last = spans.at(-1)
  // If a full disk lost the last After, that change goes on.
  if (last && !last.isFinished) return
  // Nearly every path has one span, and `push` would make room for seventeen.
  all.set(path, spans.concat({ before, after: undefined, isFinished: false, beganAt: time, endedAt: time }))
}

/** An After whose Before could not be saved is of no use. */
function finish<State>(all: Map<string, TimedSpan<State>[]>, { path, time }: Moment, after: State | undefined): void {
  const last = all.get(path)?.at(-1)
  if (last && !last.isFinished) Object.assign(last, { after, isFinished: true, endedAt: time })
}
