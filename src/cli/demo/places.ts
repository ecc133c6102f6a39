// Where the demo keeps its sessions and its projects. The two last equally long, as neither is of use without the other.
import { mkdirSync, realpathSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { dataDirOf, type Runtime, type Session } from '../../session/index.ts'
import type { AgentFlags } from '../setup/flags.ts'
import { isWithin, realPathOf } from '../setup/folders.ts'
import { listAll } from '../setup/sessions.ts'
import { scratchFolder } from './project.ts'

const PROJECTS = 'demo-projects'

export interface DemoPlaces {
  dataDir: string
  /** The folder that the projects are made in. */
  root: string
  /** Whether they outlast the process. */
  kept: boolean
}

/** Scratch folders, unless the user has said where sessions are stored. */
export function demoPlaces(flags: AgentFlags): DemoPlaces {
  if (!(flags.dataDir || process.env.BELAY_DATA_DIR || flags.databaseUrl?.trim())) {
    return { dataDir: scratchFolder('belay-data-'), root: scratchFolder('belay-demo-'), kept: false }
  }
  const dataDir = dataDirOf(flags.dataDir)
  const root = join(dataDir, PROJECTS)
  mkdirSync(root, { recursive: true, mode: 0o700 })
  return { dataDir, root: realpathSync(root), kept: true }
}

/** What `--model demo --continue` goes on with, unless the current folder has a later session. */
export async function latestDemoSession(runtime: Runtime, flags: AgentFlags): Promise<Session | undefined> {
  if (flags.model !== 'demo' || !flags.continue || flags.cwd !== undefined || flags.workspace !== undefined) return
  const root = realPathOf(join(dataDirOf(flags.dataDir), PROJECTS))
  for (const { id, worktree } of await listAll(runtime, undefined)) {
    if (worktree === undefined) continue
    if (isWithin(worktree, process.cwd())) return
    // From inside one of the projects, it is that project's session that is meant.
    if (dirname(worktree) === root && !isWithin(root, process.cwd())) return runtime.openSession(id)
  }
}
