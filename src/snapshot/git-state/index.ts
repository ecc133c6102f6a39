import type { GitChange, GitItem } from '../../messages/index.ts'
import type { Repository } from '../repository/repository.ts'

/** The id of each repository's stored state, by the path of its `.git`. */
export type GitStates = Record<string, string>

export class GitRecorder {
  readonly repository: Repository
  readonly worktreePath: string

  constructor(repository: Repository, worktreePath: string) {
    this.repository = repository
    this.worktreePath = worktreePath
  }

  capture(
    _owner: string,
    _nested: readonly string[],
  ): { states: GitStates; problems: { path: string; message: string }[] } {
    return { states: {}, problems: [] }
  }

  clearCache(): void {}
}

export function gitChangesBetween(
  _repository: Repository,
  _before: GitStates,
  _after: GitStates,
): { changes: GitChange[]; irreversible: { path: string; message: string }[] } {
  return { changes: [], irreversible: [] }
}

export function planGit(
  _recorder: GitRecorder,
  _owner: string,
  _changes: readonly GitChange[],
  _direction: 'undo' | 'redo',
): { steps: GitChange[]; items: GitItem[] } {
  return { steps: [], items: [] }
}

export function applyGit(
  _recorder: GitRecorder,
  _steps: readonly GitChange[],
  _reflogMessage: string,
): { skipped: GitItem[] } {
  return { skipped: [] }
}

export function collectGitObjects(_repository: Repository): void {}

export function headOver(_worktreePath: string, _path: string): { repository: string; head: string } | undefined {
  return undefined
}
