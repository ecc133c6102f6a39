import { isAbsolute } from 'node:path'
import { UsageError } from '../exit.ts'
import type { AgentFlags } from '../setup/flags.ts'
import { isWithin } from '../setup/folders.ts'
import { realWorkPath } from '../setup/places.ts'
import { belay, farWorkspace } from '../setup/workspace.ts'
import { commandLine } from '../shell-words.ts'
import { type ConfigFile, type ProjectFile, readPersonalFile, readProjectFile } from './files.ts'
import { flagsOfSettings, settingsOfFlags } from './flags.ts'
import { sayOnce } from './notices.ts'
import { pathFrom } from './paths.ts'
import { inForce, restrictionsOf } from './precedence.ts'
import { foldersDownTo } from './repository.ts'
import { onlyRestricts, type Setting, withKey } from './settings.ts'
import { storeTrust, type Trust, trustIn } from './trust/store.ts'

export interface Project extends ProjectFile {
  trust: Trust
  /** Paths to make writable that are links of the project's own. The question would not show where they lead. */
  linked: Setting[]
}

export interface Resolution {
  settings: Setting[]
  /** Settings of files that do not apply. Each reason ends a sentence that begins with "It is left out, since". */
  leftOut: { setting: Setting; reason: string }[]
}

/** The configuration of one command. Each file is read once, so what is applied is what was checked. */
export class Configuration {
  readonly personal: ConfigFile | undefined
  readonly #typed: AgentFlags
  readonly #projects = new Map<string, Project | undefined>()

  private constructor(typed: AgentFlags, personal: ConfigFile | undefined) {
    this.#typed = typed
    this.personal = personal
  }

  /** `typed` is what the command line and the environment say. */
  static async load(typed: AgentFlags): Promise<Configuration> {
    return new Configuration(typed, await readPersonalFile())
  }

  /** The files from the root of the repository down to `folder`. */
  async projectsIn(folder: string): Promise<Project[]> {
    const found = await Promise.all((await foldersDownTo(folder)).map((one) => this.#projectAt(one)))
    return found.filter((project) => project !== undefined)
  }

  /** Asks in the terminal about each file that needs trust, and stores each yes. */
  async askAbout(projects: readonly Project[]): Promise<void> {
    for (const project of projects.filter(needsTrust)) {
      const { askForTrust, canAsk } = await import('./trust/question.ts')
      if (!canAsk() || !(await askForTrust(project, project.trust))) continue
      await storeTrust(project)
      project.trust = 'trusted'
    }
  }

  /** Of the files in `onlyRestricting`, no more applies than if they were not trusted. */
  resolve(projects: readonly Project[], onlyRestricting: readonly Project[] = []): Resolution {
    const applied = [...(this.personal?.settings ?? [])]
    const leftOut: Resolution['leftOut'] = []
    for (const project of [...projects, ...onlyRestricting]) {
      const reason = onlyRestricting.includes(project) ? 'Belay was started in another folder' : distrustOf(project)
      const kept = new Set(reason ? restrictionsOf(project.settings, applied) : project.settings)
      for (const setting of project.settings) {
        if (reason && !kept.has(setting)) leftOut.push({ setting, reason })
        else if (project.linked.includes(setting)) leftOut.push({ setting, reason: 'it leads through a link' })
        else applied.push(setting)
      }
    }
    const usable = applied.filter((setting) => {
      const reason = obstacleTo(setting)
      if (reason) leftOut.push({ setting, reason })
      return (
        !reason && !(this.#typed.agent !== undefined && ['model', 'baseUrl', 'contextWindow'].includes(setting.key))
      )
    })
    return { settings: inForce([...usable, ...settingsOfFlags(this.#typed)]), leftOut }
  }

  /** The flags for an agent that works in `worktree`. It says on standard error what is left out. */
  flagsFor(worktree: string, { settings, leftOut }: Resolution): AgentFlags {
    reportLeftOut(leftOut)
    const [sandbox] = withKey(settings, 'sandbox')
    if (sandbox?.value && this.#typed.agent !== undefined) {
      throw new UsageError(
        `${sandbox.origin.name} turns the sandbox on, which cannot confine the tools of --agent. ` +
          'Use workspaceTools({ sandbox: true }) in that module, and add --no-sandbox.',
      )
    }
    return flagsOfSettings(settings, worktree)
  }

  async #projectAt(folder: string): Promise<Project | undefined> {
    if (!this.#projects.has(folder)) {
      const file = await readProjectFile(folder)
      this.#projects.set(folder, file && { ...file, trust: await trustIn(file), linked: await linkedIn(file) })
    }
    return this.#projects.get(folder)
  }
}

export function needsTrust({ trust, settings }: Project): boolean {
  return trust !== 'trusted' && !settings.every(onlyRestricts)
}

/** Prints one line for each file and reason. */
export function reportLeftOut(leftOut: Resolution['leftOut']): void {
  const keys = new Map<string, Set<string>>()
  for (const { setting, reason } of leftOut) {
    const rest = `of ${setting.origin.name}, since ${reason}.`
    keys.set(rest, (keys.get(rest) ?? new Set<string>()).add(setting.key))
  }
  for (const [rest, names] of keys) sayOnce(`Left out ${[...names].join(', ')} ${rest}`)
}

/** The command that trusts the files down to a folder. */
export function trustCommand(folder: string): string {
  return !farWorkspace() && folder === process.cwd() ? 'belay trust' : `${belay()}trust ${commandLine(['-C', folder])}`
}

async function linkedIn({ folder, settings }: ProjectFile): Promise<Setting[]> {
  const linked: Setting[] = []
  for (const setting of withKey(settings, 'sandbox.write')) {
    const path = pathFrom(folder, setting.value)
    if (isAbsolute(path) && isWithin(folder, path) && (await realWorkPath(path)) !== path) linked.push(setting)
  }
  return linked
}

function distrustOf({ trust, folder }: Project): string | undefined {
  if (trust === 'trusted') return undefined
  const state = trust === 'changed' ? 'it has changed since you trusted it' : 'it is not trusted'
  return `${state} (to review and trust it, run: ${trustCommand(folder)})`
}

function obstacleTo({ key, origin }: Setting): string | undefined {
  if (!farWorkspace()) return undefined
  if (key.startsWith('undo.')) return 'the far side takes the snapshots (give the patterns to belay workspace as flags)'
  return key === 'mcpServers' && origin.type === 'project'
    ? 'a far project starts no server on this machine'
    : undefined
}
