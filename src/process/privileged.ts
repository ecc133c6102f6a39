import { readdirSync, realpathSync, statSync } from 'node:fs'
import { basename, delimiter, isAbsolute, join, resolve } from 'node:path'

const SET_ID_BITS = 0o6000
/** These get their privileges from file capabilities, or from a helper that they start. */
const PRIVILEGED_NAMES = new Set(['sudo', 'doas', 'snap', 'ping', 'ping6', 'dumpcap', 'podman', 'buildah', 'flatpak'])
/** These have a daemon do their work, and the daemon is no descendant of theirs. */
const DAEMON_CLIENTS = new Set([
  ...['docker', 'docker-compose', 'podman', 'podman-compose', 'nerdctl', 'lxc', 'incus', 'vagrant', 'devcontainer'],
  ...['systemctl', 'systemd-run', 'tmux', 'screen', 'emacsclient', 'pm2'],
  ...['gradle', 'gradlew', 'mvnd', 'bazel', 'bazelisk', 'buck2', 'pants', 'sbt', 'bloop', 'sccache', 'nx', 'turbo'],
])

/** Whether any of the programs needs privileges that it would not get under `no_new_privs`. */
export function isPrivileged(programs: readonly string[], isSetIdProgram: (program: string) => boolean): boolean {
  return programs.some((program) => PRIVILEGED_NAMES.has(basename(program)) || isSetIdProgram(program))
}

/** Looks for the program on this machine. */
export function isSetIdHere(program: string, cwd = '.'): boolean {
  const folders = program.includes('/') ? ['.'] : (process.env.PATH ?? '').split(delimiter)
  return folders.some((folder) => isSetId(resolve(cwd, folder, program)))
}

/** The names of all such programs on the `PATH`, for a process on another machine, which cannot look. */
export function setIdPrograms(): string[] {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute)
  return [...new Set(folders.flatMap((folder) => namesIn(folder).filter((name) => isSetId(join(folder, name)))))]
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder)
  } catch {
    return []
  }
}

/** Whether any of the programs is a well-known client of a daemon that may write in the worktree. */
export function usesDaemon(programs: readonly string[]): boolean {
  return programs.some((program) => DAEMON_CLIENTS.has(basename(program)))
}

/** A snap's command is a link to `snap`. */
function isSetId(path: string): boolean {
  try {
    const stats = statSync(path, { throwIfNoEntry: false })
    return stats?.isFile() === true && ((stats.mode & SET_ID_BITS) !== 0 || basename(realpathSync(path)) === 'snap')
  } catch {
    return false
  }
}
