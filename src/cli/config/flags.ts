// Turns flags into settings, and the settings in force into the flags that a command then runs with.
import type { McpServerConfig } from '../../integrations/mcp/index.ts'
import { parseRule, personalConfigFolder } from '../../permissions/index.ts'
import type { AgentFlags, ConfiguredRule, ServerGroup } from '../setup/flags.ts'
import { sandboxOf } from '../setup/sandbox.ts'
import { pathFrom, patternsFrom, rulesFrom } from './paths.ts'
import { type Key, type Setting, settingsFrom, type Values, withKey } from './settings.ts'

export function settingsOfFlags(flags: AgentFlags): Setting[] {
  const from = (name: string, values: Parameters<typeof settingsFrom>[1]): Setting[] =>
    settingsFrom({ type: 'flag', name }, values)
  const { model, maxRepeats } = flags
  return [
    from(model === process.env.BELAY_MODEL ? 'BELAY_MODEL' : '--model', { model: model || undefined }),
    from('--base-url', { baseUrl: flags.baseUrl }),
    from('--context-window', { contextWindow: flags.contextWindow }),
    from('--stall-timeout', { stallTimeout: flags.stallTimeout }),
    from('--max-repeats', { maxRepeats: maxRepeats === Number.POSITIVE_INFINITY ? 'off' : maxRepeats }),
    from('--permission-mode', { 'permissions.mode': flags.permissionMode }),
    from('--yes', { 'permissions.mode': flags.yes ? 'auto' : undefined }),
    from('--allow', { 'permissions.allow': flags.allow }),
    from('--deny', { 'permissions.deny': flags.deny }),
    sandboxOf(flags) ? from('--sandbox', { sandbox: true }) : from('--no-sandbox', { sandbox: flags.sandbox }),
    from('--sandbox-write', { 'sandbox.write': flags.sandboxWrite }),
    from('--sandbox-hide', { 'sandbox.hide': flags.sandboxHide }),
    from('--sandbox-host', { 'sandbox.hosts': flags.sandboxHost }),
    from('--sandbox-port', { 'sandbox.ports': flags.sandboxPort }),
    from('--undo-skip', { 'undo.skip': flags.undoSkip }),
    from('--undo-cover', { 'undo.cover': flags.undoCover }),
  ].flat()
}

/** The flags that stand for the settings in force, for an agent that works in `worktree`. */
export function flagsOfSettings(settings: readonly Setting[], worktree: string): AgentFlags {
  const one = <Of extends Key>(key: Of): Setting<Of> | undefined => withKey(settings, key).at(-1)
  const all = <Of extends Key>(key: Of): Values[Of][] | undefined =>
    unlessEmpty(withKey(settings, key).map(({ value }) => value as Values[Of]))
  const paths = (key: 'sandbox.write' | 'sandbox.hide'): string[] | undefined =>
    unlessEmpty(
      withKey(settings, key).map(({ value, origin }) =>
        origin.type === 'project' ? pathFrom(origin.folder, value) : value,
      ),
    )
  const [model, mode, maxRepeats] = [one('model'), one('permissions.mode'), one('maxRepeats')?.value]
  return {
    model: model?.value,
    modelFile: model?.origin.type === 'flag' ? undefined : model?.origin.name,
    models: all('models') && [...new Set(all('models'))],
    baseUrl: one('baseUrl')?.value,
    contextWindow: one('contextWindow')?.value,
    stallTimeout: one('stallTimeout')?.value,
    maxRepeats: maxRepeats === 'off' ? Number.POSITIVE_INFINITY : maxRepeats,
    configuredMode: mode?.origin.type === 'flag' ? undefined : mode?.value,
    configuredRules: rulesOf(settings, worktree),
    configuredServers: serversOf(settings),
    sandbox: one('sandbox')?.value,
    sandboxWrite: paths('sandbox.write'),
    sandboxHide: paths('sandbox.hide'),
    sandboxHost: all('sandbox.hosts'),
    sandboxPort: all('sandbox.ports'),
    ...undoFlagsOf(settings, worktree),
  }
}

export function undoFlagsOf(
  settings: readonly Setting[],
  worktree: string,
): Pick<AgentFlags, 'undoSkip' | 'undoCover'> {
  const [undoSkip, undoCover] = (['undo.skip', 'undo.cover'] as const).map((key) =>
    unlessEmpty(
      withKey(settings, key).flatMap(({ value, origin }) =>
        origin.type === 'project' ? patternsFrom(origin.folder, worktree, value) : value,
      ),
    ),
  )
  return { undoSkip, undoCover }
}

function rulesOf(settings: readonly Setting[], worktree: string): ConfiguredRule[] {
  return (['allow', 'ask', 'deny'] as const).flatMap((action) =>
    withKey(settings, `permissions.${action}`).flatMap(({ value, origin }) => {
      if (origin.type === 'flag') return []
      const rule = parseRule(action, value)
      const rules = origin.type === 'project' && origin.folder !== worktree ? rulesFrom(origin.folder, rule) : [rule]
      return rules.map((rule) => ({ rule, text: value, file: origin.name }))
    }),
  )
}

function serversOf(settings: readonly Setting[]): ServerGroup[] {
  const servers = withKey(settings, 'mcpServers')
  return [...new Set(servers.map(({ origin }) => origin))].map((origin) => {
    const own = servers.filter((setting) => setting.origin === origin).map(({ value }) => value)
    const placed = origin.type === 'project' ? (server: McpServerConfig) => server : inPersonalFolder
    const mcpServers = Object.fromEntries(own.map(({ name, server }) => [name, placed(server)]))
    return { mcpServers, cwd: origin.type === 'project' ? origin.folder : undefined }
  })
}

/** In a project's folder, a command such as `npx` or `python -m` would prefer that project's code, trusted or not. */
function inPersonalFolder(server: McpServerConfig): McpServerConfig {
  if (!('command' in server)) return server
  const { cwd = '.', envFile } = server
  // A variable may stand for an absolute path.
  const placed = (path: string): string => (path.startsWith('${') ? path : pathFrom(personalConfigFolder(), path))
  return { ...server, cwd: placed(cwd), envFile: envFile && placed(envFile) }
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined
}
