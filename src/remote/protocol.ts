// What the two ends of a link say to each other. The near end runs the agent, and the far end has the files.

import type { Baseline, CallChanges, DiffLimits, DiffSummary, PathChange } from '../messages/index.ts'
import type { FoundPlaces } from '../permissions/index.ts'
import type { LogReading, Reading } from '../snapshot/index.ts'
import type {
  ChangedFile,
  ChangeRequest,
  Command,
  CommandEnd,
  FileEntry,
  FileQuery,
  ReadRequest,
  SearchResult,
  TextQuery,
} from '../workspace/index.ts'

/** Raise it whenever a request, an operation or a result changes shape. Both ends must have the same. */
export const PROTOCOL = 1

/** The code of every JSON-RPC error that stands for a `BelayError`. */
export const FAILED = -32_000

/** Each request of the near end, as a function from its parameters to its result. */
export interface Requests {
  hello(params: Hello): Welcome
  /** Ends all commands, and answers once they are gone. */
  goodbye(params: Record<string, never>): null
  /** Checks a folder as a worktree, and gives its real path. */
  locate(params: { worktree: string; needsLog: boolean }): string
  findPlaces(params: { worktree: string; paths: readonly string[] }): FoundPlaces
  placesChangedAt(params: { worktree: string; paths: readonly string[] }): string[][]

  readFile(params: OnPath<ReadRequest>): FilePiece
  findFiles(params: OnPath<FileQuery>): SearchResult
  searchText(params: OnPath<TextQuery>): SearchResult
  changeFile(params: { request: OnPath<ChangeRequest>; change: Change | undefined }): ChangedFile
  /** Answers when the command has ended. Until then, the far end sends `started` and `output`. */
  runCommand(params: CommandRequest): CommandEnd

  /** An operation of the `FileSystemRuntime`. */
  operate(params: Target & { isUndo: boolean; operation: string; args: unknown[] }): unknown
  gc(params: Record<string, never>): unknown
  /** Answers when the session's baselines have been taken. */
  catchUp(params: { sessionId: string }): null
  /** Answers unasked once the session's running changes have ended, or with `null` once another has taken its place. */
  expectReading(params: Target & { reading: Reading; isEarly: boolean }): EarlyReading | null
  /** Answers after the expected reading, with the summary of `earlier` and that reading's patches. */
  expectSummary(
    params: Target & { earlier: PathChange[][]; limits: DiffLimits; maxChanges: number },
  ): EarlySummary | null
  /** The near end has stored the patches of these baselines. */
  forget(params: Target & { baselines: readonly Baseline[] }): null
  /** The far end keeps the patches of all open baselines but those that have been `read`. */
  endTurn(params: { sessionId: string; read: readonly Baseline[] }): null
}

export type Method = keyof Requests
export type Params<Name extends Method> = Parameters<Requests[Name]>[0]
export type Result<Name extends Method> = ReturnType<Requests[Name]>

/** With `mustBePlain`, the request is refused if there is a link on the way to its path. */
export type OnPath<Request> = Request & { mustBePlain?: true }

export interface Hello {
  protocol: number
  /** The same at each connection of one `connectWorkspace`, so that the far end can clear away what the last one left. */
  client: string
  /** It rises with each connection, so that a greeting that was long on its way does not end a later one. */
  attempt: number
  silenceMs: number
}

export interface Welcome {
  protocol: number
  /** That of Belay's package. */
  version: string
  root: string
  host: string
  home: string
  /** By its own clock. */
  now: number
  /** The set-uid programs on its `PATH`, by name. */
  setIdPrograms: string[]
}

export interface Target {
  worktree: string
  sessionId: string
}

/** Goes with each request that may change files. */
export interface Change {
  sessionId: string
  /** It rises with each such request, so that an early reading can say which of them it has seen. */
  number: number
  /** The baselines that are open. Without them the change would go unrecorded, so it is refused if one never arrived. */
  baselines: string[]
}

export interface CommandRequest {
  /** Names the command in `started` and `output`. */
  id: number
  command: Command
  change: Change
  runId: string | undefined
  graceMs: number | undefined
}

/** A file, with as much of its content as one answer carries. */
export interface FilePiece extends Omit<FileEntry, 'content'> {
  base64: string
  isLast: boolean
}

export interface EarlyReading {
  /** The `number` of the last change that had ended. */
  after: number
  value: LogReading | CallChanges
}

export interface EarlySummary {
  /** What the reading added to `earlier`. */
  added: PathChange[][]
  summary: DiffSummary
}

/**
 * What the near end stores as a call's baseline. It makes the name up, so that it need not wait for the far end, which
 * keeps the baseline itself under that name.
 */
export interface NamedBaseline {
  named: string
  /** When the connection began, by the far clock. A data folder that is younger cannot have the baseline. */
  since: number
}

export function namesOf(baselines: readonly Baseline[]): string[] {
  return baselines.flatMap((baseline) => (Object(baseline) as Partial<NamedBaseline>).named ?? [])
}
