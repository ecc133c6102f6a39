// Where the command line keeps its configuration. That decides what an agent may do, so no agent changes it unasked.

import { homedir } from 'node:os'
import { isAbsolute, join } from 'node:path'

/** The folder that holds a project's configuration. */
export const PROJECT_CONFIG_FOLDER = '.belay'

export const CONFIG_FILE_NAMES: readonly string[] = ['config.json', 'config.jsonc']

/** Holds the person's own configuration, and which projects they trust. A relative variable could lead into a project. */
export function personalConfigFolder(): string {
  const { XDG_CONFIG_HOME = '' } = process.env
  return join(isAbsolute(XDG_CONFIG_HOME) ? XDG_CONFIG_HOME : join(homedir(), '.config'), 'belay')
}

/** A configuration folder with its files, which are often links into a repository of dotfiles. */
export function configPathsIn(folder: string): string[] {
  return [folder, ...CONFIG_FILE_NAMES.map((name) => join(folder, name))]
}
