import { join } from 'node:path'
import type { McpServerConfig } from '../../../integrations/mcp/index.ts'
import { personalConfigFolder } from '../../../permissions/index.ts'
import { Configuration } from '../../config/configuration.ts'
import { flagsOfSettings } from '../../config/flags.ts'
import { instructionsFor } from '../../config/instructions.ts'
import { inert } from '../../config/notices.ts'
import { DEFAULT_MODE } from '../../config/precedence.ts'
import { type Setting, settingsFrom } from '../../config/settings.ts'
import { EXIT } from '../../exit.ts'
import { printLines } from '../../render/print.ts'
import type { AgentFlags } from '../../setup/flags.ts'
import { workFolderOf } from '../../setup/places.ts'
import { sandboxOf } from '../../setup/sandbox.ts'
import { stateOf } from './trust.ts'

const KEY_WIDTH = 'permissions.allow'.length + 2
const DEFAULTS = settingsFrom(
  { type: 'flag', name: 'the defaults' },
  { stallTimeout: 300, maxRepeats: 20, 'permissions.mode': DEFAULT_MODE, sandbox: false },
)

/** `belay config`: what a chat with the same flags would run under. It asks nothing and starts nothing. */
export async function show(flags: AgentFlags): Promise<number> {
  const folder = await workFolderOf(flags)
  const configuration = await Configuration.load(flags)
  const projects = await configuration.projectsIn(folder)
  const { settings, leftOut } = configuration.resolve(projects)
  const instructions = await instructionsFor(folder, sandboxOf(flagsOfSettings(settings, folder)))
  const defaults = DEFAULTS.filter(({ key }) => !settings.some((setting) => setting.key === key))

  const sections = new Map<string, string[]>()
  const add = (title: string, line: string): void => void sections.set(title, [...(sections.get(title) ?? []), line])
  add('Files', configuration.personal?.name ?? `${join(personalConfigFolder(), 'config.json')} does not exist`)
  for (const project of projects) add('Files', `${project.name} ${stateOf(project)}`)
  for (const setting of [...defaults, ...settings]) {
    const { type, name } = setting.origin
    if (type === 'flag' && name.startsWith('--')) add('From the command line', rowOf(setting))
    else add(`From ${name}`, rowOf(setting))
  }
  if (flags.mcpConfig) add('From the command line', `${'mcpServers'.padEnd(KEY_WIDTH)}those of ${flags.mcpConfig}`)
  for (const { setting, reason } of leftOut) add(`Left out of ${setting.origin.name}, since ${reason}`, rowOf(setting))
  for (const { name } of instructions) add('Instructions for the model', name)

  const blocks = [...sections].map(([title, lines]) => [`${title}:`, ...lines.map((line) => `  ${line}`)].map(inert))
  printLines([blocks.map((lines) => lines.join('\n')).join('\n\n')])
  return EXIT.done
}

function rowOf({ key, value }: Setting): string {
  const shown =
    key === 'mcpServers' ? `${value.name}: ${serverOf(value.server)}` : key === 'baseUrl' ? addressOf(value) : value
  return `${key.padEnd(KEY_WIDTH)}${shown}`
}

/** People put tokens into arguments, variables, headers and the paths of addresses, so none of those is shown. */
function serverOf(server: McpServerConfig): string {
  if (server.disabled || server.enabled === false) return 'disabled'
  const hidden = (named: object = {}): string[] => Object.keys(named).map((name) => `${name}=***`)
  if ('command' in server)
    return [...hidden(server.env), server.command, ...(server.args ?? []).map(() => '***')].join(' ')
  return [URL.canParse(server.url) ? `${new URL(server.url).origin}/***` : '***', ...hidden(server.headers)].join(' ')
}

function addressOf(address: string): string {
  if (!URL.canParse(address)) return '***'
  const { protocol, username, password, host, pathname, search } = new URL(address)
  return `${protocol}//${username || password ? '***@' : ''}${host}${pathname}${search && '?***'}`
}
