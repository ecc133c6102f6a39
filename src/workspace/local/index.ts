import type { Workspace } from '../workspace.ts'
import { startCommand } from './bash.ts'
import { readFile, replaceFile } from './files.ts'
import { isIgnored } from './ignored.ts'
import { findFiles, searchText } from './search.ts'

/** The files and processes of the machine on which Belay runs. */
export const localWorkspace: Workspace = { readFile, replaceFile, isIgnored, findFiles, searchText, startCommand }
