import { Configuration, needsTrust, type Project, trustCommand } from '../../config/configuration.ts'
import { inert } from '../../config/notices.ts'
import { foldersDownTo } from '../../config/repository.ts'
import { canAsk, showGrants } from '../../config/trust/question.ts'
import { revokeTrust, storeTrust } from '../../config/trust/store.ts'
import { EXIT } from '../../exit.ts'
import type { SessionFlags } from '../../setup/flags.ts'
import { placeName, workFolderOf, workPlaceOf } from '../../setup/places.ts'
import { farWorkspace } from '../../setup/workspace.ts'

/** `belay trust`: for each project file that applies in the folder. */
export async function trust(flags: SessionFlags & { revoke?: boolean; digest?: string[] }): Promise<number> {
  if (flags.revoke) return revoke(await workPlaceOf(flags))
  const folder = await workFolderOf(flags)
  const configuration = await Configuration.load({})
  const projects = await configuration.projectsIn(folder)
  if (projects.length === 0) console.log(`No .belay/config.json applies in ${shown(folder)}, so nothing needs trust.`)

  if (flags.digest === undefined && canAsk()) await configuration.askAbout(projects)
  else for (const project of projects.filter(needsTrust)) await trustByDigest(project, flags.digest ?? [])
  for (const project of projects) console.log(`${project.name} ${stateOf(project)}.`)
  return projects.some(needsTrust) ? EXIT.failed : EXIT.done
}

/** A script names the content that a person has reviewed, so that it never trusts whatever a pull has brought. */
async function trustByDigest(project: Project, digests: readonly string[]): Promise<void> {
  if (digests.includes(project.digest)) {
    await storeTrust(project)
    project.trust = 'trusted'
    return
  }
  showGrants(project, project.trust)
  console.error(inert(`To trust exactly this, run: ${trustCommand(project.folder)} --digest ${project.digest}`))
}

/** Reads no file, so that trust in one that is broken or gone can be revoked too. */
async function revoke(folder: string): Promise<number> {
  const lines: string[] = []
  for (const one of await foldersDownTo(folder)) {
    if (await revokeTrust(one)) lines.push(`The configuration in ${shown(one)} is no longer trusted.`)
  }
  console.log(lines.join('\n') || `No configuration was trusted in ${shown(folder)}.`)
  return EXIT.done
}

export function stateOf(project: Project): string {
  if (project.trust === 'trusted') return 'is trusted'
  return needsTrust(project) ? 'is not trusted' : 'only restricts, and needs no trust'
}

function shown(folder: string): string {
  return inert(placeName(folder, farWorkspace()))
}
