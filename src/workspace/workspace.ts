import type { ProcessEnd } from '../process/index.ts'
import type { SandboxPolicy } from './sandbox/policy.ts'

/**
 * Where an agent's files and commands are. The workspace tools reach both only through this interface.
 *
 * An implementation may be on another machine. So each operation is a whole step of a tool, its request and its result
 * are plain data, and file content and command output are streamed. A caller must not look up a workspace's paths on
 * its own disk.
 *
 * An operation that takes a `WorkspacePath` follows every symbolic link in it first. It rejects with
 * `outside-worktree` if the path leads out of the worktree, with `symlink-loop` if it leads nowhere, and with
 * `not-a-folder` if it uses a file as a folder. The model reads the messages of all errors.
 */
export interface Workspace {
  /** Tells what is at a path, and offers its content. A missing file is a result, not an error. */
  readFile(file: ReadRequest, signal?: AbortSignal): Promise<FileEntry>

  /**
   * Reads a text file, edits it and writes it back, with any missing folders. A replaced file keeps its mode.
   * The change is atomic: after a stop or a crash, the file has either the old content or the new.
   * Rejects with `file-changed` if something else changes the file meanwhile.
   */
  changeFile(request: ChangeRequest, signal?: AbortSignal): Promise<ChangedFile>

  /** Lists the paths of matching files. Rejects with `not-found`, `invalid-glob` or `search-failed`. */
  findFiles(query: FileQuery, signal: AbortSignal): Promise<SearchResult>

  /**
   * Lists matching lines as `path:line:text`, and lines of context as `path:line-text`. Skips binary files.
   * Rejects as `findFiles` does, and with `not-a-file` if the path is a pipe, a socket or a device.
   */
  searchText(query: TextQuery, signal: AbortSignal): Promise<SearchResult>

  /**
   * Starts a bash script with no terminal and no standard input. Every command, also one in the background, starts here.
   * Resolves once the script runs, and rejects with `spawn-failed` if it cannot start.
   *
   * `onOutput` gets standard output and standard error together, in the order in which they were written. If it
   * returns a promise, no more is read until that resolves, so a command that goes on writing is held up.
   * When `signal` fires, all of the command's processes are killed. The command belongs to the current scope,
   * which gives it its grace time and its run.
   */
  startCommand(command: Command, onOutput: (text: string) => unknown, signal: AbortSignal): Promise<RunningCommand>
}

export interface WorkspacePath {
  /** The absolute path of the worktree, in the workspace. */
  worktree: string
  /** As the model wrote it: relative to the worktree, or absolute. */
  path: string
  /** The operation rejects with `sandbox-refused` if this hides the path, or protects it from a change. */
  sandbox?: SandboxPolicy | undefined
}

export interface ReadRequest extends WorkspacePath {
  /** How many bytes of the content to leave out. */
  start?: number | undefined
}

export interface Entry {
  /** Where the requested path leads, relative to the worktree and with forward slashes. The worktree itself is `.`. */
  path: string
  /** `special` is a pipe, a socket or a device. */
  kind: 'file' | 'folder' | 'special' | 'missing'
}

export interface FileEntry extends Entry {
  /** In bytes. */
  size: number
  /**
   * The bytes of a regular file; other kinds have none. It can be iterated once. A caller may stop early or never
   * begin, so an implementation must hold nothing open outside the iteration. Throws when the signal fires.
   */
  content: AsyncIterable<Uint8Array>
}

/** All of a file's new content, or a text to replace in it. */
export type FileEdit = { content: string } | { oldText: string; newText: string; replaceAll?: boolean | undefined }

export interface ChangeRequest extends WorkspacePath {
  edit: FileEdit
  /** Only works out what would change. */
  dryRun?: boolean | undefined
  /** Content is replaced only if the path leads to this `path`, and the content has this `digest`, if there is one. */
  expect?: { path: string; digest?: string | undefined } | undefined
}

export interface ChangedFile {
  /** The file that really changes, relative to the worktree. */
  path: string
  /** Absent for a new file. */
  before?: string | undefined
  after: string
  /** Whether git would ignore the file. The old content of such a file is kept out of diffs. */
  isIgnored: boolean
  /** False after a dry run, and where the file was not the expected one. */
  isDone: boolean
}

/** A search includes dotfiles. It skips `.git`, symbolic links, and what `.gitignore` excludes unless `path` names it. */
export interface FileQuery extends WorkspacePath {
  /** Relative to `path`. A glob with no slash matches file names at any depth. */
  glob: string
  maxResults: number
  /** For results that no model will read. By default, as many as fit one tool result. */
  maxCharacters?: number
}

export interface TextQuery extends FileQuery {
  /** A regular expression in ripgrep's syntax, or plain text if `literal` is set. */
  pattern: string
  literal: boolean
  ignoreCase: boolean
  /** How many lines to include before and after each match. */
  context: number
}

export interface SearchResult {
  /** Sorted by path, with paths relative to the worktree. No more than `maxResults`, and no more than fit `maxCharacters`. */
  results: string[]
  /** Whether further results were left out. */
  truncated: boolean
  /** Problems that did not end the search, such as folders that could not be read. Empty if there were none. */
  warnings: string
}

export interface Command {
  script: string
  /** The folder in which the script starts. */
  worktree: string
  /** Changes to the workspace's own environment. `null` removes a variable. */
  env: Record<string, string | null>
  /** The write log that is to record what it changes. */
  log?: string | undefined
  /** Set for a background command of a session. `CommandHost.listing` puts it on that session's list. */
  background?: { id: string; sessionId: string } | undefined
  /** Confines the command. If that cannot be done, it does not start, and the error is `sandbox-unavailable`. */
  sandbox?: SandboxPolicy | undefined
}

export interface RunningCommand {
  /** Resolves after the last output, when all of the command's processes are gone. It also resolves after a kill. */
  ended: Promise<CommandEnd>
}

export interface CommandEnd extends ProcessEnd {
  /** The names of the editors that waited for keys, and were ended. */
  editors?: string[]
  /** What the sandbox refused the command, or may have, in sentences for the model. */
  refusals?: string[]
}
