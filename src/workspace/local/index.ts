import type { Workspace } from '../workspace.ts'
import { startCommand } from './bash.ts'
import { changeFile, readFile } from './files.ts'
import { findFiles, searchText } from './search.ts'

/** The files and processes of the machine on which Belay runs. */
export const localWorkspace: Workspace = { readFile, changeFile, findFiles, searchText, startCommand }
