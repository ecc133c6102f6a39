// The files in which agents keep their conversations, logins and settings. Taking those back would break the agent.
import { existsSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve, sep } from 'node:path'
import type { CallChanges, PathChange } from '../../messages/index.ts'

const IN_HOME = [
  ...['.codex', '.claude', '.claude.json', '.claude.json.*', '.gemini', '.qwen', '.copilot', '.cursor', '.opencode'],
  ...['.aider', '.bash_history', '.bash_history-*', '.zsh_history', '.zsh_history.*'],
]
const XDG_FOLDERS = {
  XDG_CONFIG_HOME: '.config',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
  XDG_CACHE_HOME: '.cache',
}
const IN_XDG_FOLDERS = ['opencode', 'claude', 'claude-cli-nodejs', 'goose', 'crush', 'amp']
const IN_PROJECT = ['.aider.chat.history.md', '.aider.input.history', '.aider.llm.history', '.aider.tags.cache.*']
const VARIABLES = [
  ...['CODEX_HOME', 'CODEX_SQLITE_HOME', 'CLAUDE_CONFIG_DIR', 'OPENCODE_CONFIG_DIR'],
  ...['AIDER_CHAT_HISTORY_FILE', 'AIDER_INPUT_HISTORY_FILE', 'AIDER_LLM_HISTORY_FILE'],
]

/** The state of every known agent, since a wrapper script hides which one runs. Each is given with and without its links. */
export function ownStateOf(env: NodeJS.ProcessEnv, cwd: string, more: readonly string[]): string[] {
  const home = env.HOME || homedir()
  const xdg = Object.entries(XDG_FOLDERS).map(([name, folder]) => env[name] || join(home, folder))
  const paths = [
    ...IN_HOME.map((name) => join(home, name)),
    ...xdg.flatMap((folder) => IN_XDG_FOLDERS.map((name) => join(folder, name))),
    ...[cwd, repositoryAround(cwd) ?? cwd].flatMap((folder) => IN_PROJECT.map((name) => join(folder, name))),
    ...VARIABLES.flatMap((name) => env[name] || []),
    join(env.GEMINI_CLI_HOME || home, '.gemini'),
    ...more,
  ].map((path) => resolve(cwd, path))
  return [...new Set(paths.flatMap((path) => [join(withoutLinks(dirname(path)), basename(path)), withoutLinks(path)]))]
}

/** The patch without what `leaveOut` names. A worktree that lies inside such a folder is still covered. */
export function withoutOwnState(patch: CallChanges, leaveOut: readonly string[], worktree: string): CallChanges {
  const inWorktree = leaveOut.filter((own) => !worktree.startsWith(own + sep))
  const isOwn = (path: string): boolean => {
    const absolute = resolve(worktree, path)
    return (isWithin(worktree, absolute) ? inWorktree : leaveOut).some((own) => isWithin(own, absolute))
  }
  const files = (changes: readonly PathChange[]): PathChange[] => {
    const rest = changes.filter(({ path }) => !isOwn(path))
    const holdsOwn = ({ path, before, after }: PathChange): boolean =>
      !before && !after?.hash && leaveOut.some((own) => own.startsWith(resolve(worktree, path) + sep))
    const parents = new Set(rest.filter(holdsOwn))
    // A folder that was made only to hold an agent's state is part of it.
    const holdsMore = ({ path }: PathChange): boolean =>
      rest.some((other) => !parents.has(other) && other.path.startsWith(`${path}/`))
    return rest.filter((change) => !parents.has(change) || holdsMore(change))
  }
  const { changes, outside, git, uncovered, unwatched } = patch
  return {
    ...patch,
    changes: files(changes),
    uncovered: uncovered.filter(({ path }) => path === undefined || !isOwn(path)),
    ...(outside && { outside: files(outside) }),
    ...(git && { git: git.filter(({ path }) => !isOwn(path)) }),
    ...(unwatched && { unwatched: unwatched.filter((path) => !isOwn(path)) }),
  }
}

function isWithin(outer: string, path: string): boolean {
  return outer.endsWith('*') ? path.startsWith(outer.slice(0, -1)) : path === outer || path.startsWith(outer + sep)
}

function repositoryAround(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder
  return dirname(folder) === folder ? undefined : repositoryAround(dirname(folder))
}

/** Follows the links in as much of a path as exists. */
function withoutLinks(path: string): string {
  try {
    return realpathSync(path)
  } catch {
    return dirname(path) === path ? path : join(withoutLinks(dirname(path)), basename(path))
  }
}
