// Resolves the configuration into a command's flags, before the command begins.
import { messageOf } from '../../messages/index.ts'
import type { ClusterFlags } from '../commands/cluster/flags.ts'
import type { AgentFlags } from '../setup/flags.ts'
import { isWorkFolder, workPlaceOf } from '../setup/places.ts'
import { WITH_AGENT } from '../setup/sandbox.ts'
import { farWorkspace } from '../setup/workspace.ts'
import { Configuration, reportLeftOut } from './configuration.ts'
import { undoFlagsOf } from './flags.ts'
import { sayOnce } from './notices.ts'

/** The commands without an agent that may compare a program's worktree with its snapshot. */
const WITH_SNAPSHOTS = ['exec', 'mark', 'diff', 'log', 'undo', 'redo']

/** How `belay exec` gives its patterns to `belay mark`, which a hook may run in any folder. */
const EXEC_PATTERNS = 'BELAY_EXEC_UNDO'

/** What the configuration adds to the flags that were typed for the command `name`. */
export async function configuredFlags(typed: ClusterFlags, name: string): Promise<AgentFlags> {
  if (WITH_SNAPSHOTS.includes(name)) return farWorkspace() ? {} : undoPatterns(typed, name)
  // With --temporal, the workers have the agent, and read their own configuration.
  if (!WITH_AGENT.includes(name) || (name === 'serve' && typed.temporal !== undefined)) return {}

  const configuration = await Configuration.load(typed)
  const goesOn = ['belay', 'run'].includes(name) && (typed.continue || typed.session !== undefined)
  const session = goesOn ? await (await import('./session-folder.ts')).sessionFolderOf(typed) : undefined
  const folder = session?.folder ?? (await workPlaceOf(typed))
  const isScratch = typed.model === 'demo' && typed.cwd === undefined && !farWorkspace() && !goesOn
  const projects = isScratch && !['acp', 'worker'].includes(name) ? [] : await projectsIn(configuration, folder)
  // An editor speaks the protocol on standard input.
  if (name !== 'acp') await configuration.askAbout(projects)

  const configuredIn = async (worktree: string): Promise<AgentFlags> => {
    const own = await configuration.projectsIn(worktree)
    // An editor opens unrelated projects. A server tells its clients of one model and one mode for all sessions.
    const others = own.filter((project) => !projects.includes(project))
    return configuration.flagsFor(
      worktree,
      name === 'acp' ? configuration.resolve(own) : configuration.resolve(projects, others),
    )
  }
  return { ...configuration.flagsFor(folder, configuration.resolve(projects)), ...session?.flags, configuredIn }
}

/** The command itself reports a folder that is missing. */
async function projectsIn(configuration: Configuration, folder: string): ReturnType<Configuration['projectsIn']> {
  return (await isWorkFolder(folder)) ? configuration.projectsIn(folder) : []
}

async function undoPatterns(typed: AgentFlags, name: string): Promise<AgentFlags> {
  try {
    const ofExec = process.env[EXEC_PATTERNS]
    if (name === 'mark' && ofExec) return { configuredUndo: JSON.parse(ofExec) }
    const configuration = await Configuration.load({})
    const folder = await workPlaceOf(typed)
    const { settings, leftOut } = configuration.resolve(await projectsIn(configuration, folder))
    const configuredUndo = undoFlagsOf(settings, folder)
    if (name !== 'exec') return { configuredUndo }
    reportLeftOut(leftOut.filter(({ setting }) => setting.key.startsWith('undo.')))
    if (configuredUndo.undoSkip ?? configuredUndo.undoCover ?? ofExec)
      process.env[EXEC_PATTERNS] = JSON.stringify(configuredUndo)
    return { configuredUndo }
  } catch (error) {
    if (name === 'exec') throw error
    // The agent may have broken the file, and an undo is how to mend it.
    if (name === 'undo' || name === 'redo')
      sayOnce(`Going on without the configuration. ${messageOf(error).split('\n')[0]}`)
    return {}
  }
}
