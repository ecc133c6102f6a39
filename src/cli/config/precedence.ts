// Decides which settings are in force. In every list here, a later setting comes from a stronger origin.
import { PERMISSION_MODES, type PermissionMode } from '../../messages/index.ts'
import { type Key, onlyRestricts, type Setting, withKey } from './settings.ts'

export const DEFAULT_MODE: PermissionMode = 'accept-edits'

/** The keys that have one value. The values of all others add up. */
const SINGLE: readonly Key[] = [
  'model',
  'baseUrl',
  'contextWindow',
  'stallTimeout',
  'maxRepeats',
  'permissions.mode',
  'sandbox',
]

export function isStricter(mode: PermissionMode, than: PermissionMode): boolean {
  return PERMISSION_MODES.indexOf(mode) < PERMISSION_MODES.indexOf(than)
}

/** The settings of an untrusted file that apply on top of `earlier`. */
export function restrictionsOf(settings: readonly Setting[], earlier: readonly Setting[]): Setting[] {
  const mode = withKey(earlier, 'permissions.mode').at(-1)?.value ?? DEFAULT_MODE
  return settings.filter((one) => onlyRestricts(one) || (one.key === 'permissions.mode' && isStricter(one.value, mode)))
}

/** Leaves out each setting that a later one replaces, or that is about a model which is not in use. */
export function inForce(settings: readonly Setting[]): Setting[] {
  const hasNoSandbox = withKey(settings, 'sandbox').at(-1)?.value === false
  const fitting = settings.filter(
    (one) => fitsModel(one, settings) && !(hasNoSandbox && one.key.startsWith('sandbox.')),
  )
  const last = new Map(fitting.map((setting) => [slotOf(setting), setting]))
  return fitting.filter((setting) => last.get(slotOf(setting)) === setting)
}

/** Of the settings with the same slot, only the last counts. */
function slotOf(setting: Setting): string | Setting {
  if (setting.key === 'mcpServers') return `server ${setting.value.name}`
  return SINGLE.includes(setting.key) ? setting.key : setting
}

/** A file's address is for its own model's provider, so that another provider's key never goes there. */
function fitsModel({ key, origin }: Setting, settings: readonly Setting[]): boolean {
  if (origin.type === 'flag' || (key !== 'baseUrl' && key !== 'contextWindow')) return true
  const models = withKey(settings, 'model')
  const own = models.find((model) => model.origin === origin)?.value
  const used = models.at(-1)?.value
  return key === 'baseUrl' ? own?.split('/')[0] === used?.split('/')[0] : own === undefined || own === used
}
