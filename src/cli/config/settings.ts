// A setting is one value with its origin. Files and flags both become lists of them, with one for each item of a list.
import type { McpServerConfig } from '../../integrations/mcp/index.ts'
import type { PermissionMode } from '../../messages/index.ts'

export interface Values {
  model: string
  models: string
  baseUrl: string
  contextWindow: number
  stallTimeout: number
  maxRepeats: number | 'off'
  'permissions.mode': PermissionMode
  'permissions.allow': string
  'permissions.ask': string
  'permissions.deny': string
  mcpServers: { name: string; server: McpServerConfig }
  sandbox: boolean
  'sandbox.write': string
  'sandbox.hide': string
  'sandbox.hosts': string
  'sandbox.ports': number
  'undo.skip': string
  'undo.cover': string
}

export type Key = keyof Values

/** `name` is a file's path, a flag or a variable. */
export type Origin =
  | { type: 'flag'; name: string }
  | { type: 'personal'; name: string }
  | { type: 'project'; name: string; folder: string }

export type Setting<Of extends Key = Key> = { [One in Of]: { key: One; value: Values[One]; origin: Origin } }[Of]

/** Makes a setting of each value that is present, and of each item of a list. */
export function settingsFrom(origin: Origin, values: { [One in Key]?: Values[One] | Values[One][] }): Setting[] {
  return Object.entries(values).flatMap(([key, given]) =>
    [given ?? []].flat().map((value) => ({ key, value, origin }) as Setting),
  )
}

export function withKey<Of extends Key>(settings: readonly Setting[], key: Of): Setting<Of>[] {
  return settings.filter((setting) => setting.key === key) as Setting<Of>[]
}

/** Whether a setting can only take something from the agent. In a project's file, every other setting needs trust. */
export function onlyRestricts({ key, value }: Setting): boolean {
  // No file can turn the sandbox off, so `sandbox` counts whatever its value is.
  if (['permissions.deny', 'permissions.ask', 'sandbox', 'sandbox.hide'].includes(key)) return true
  return key === 'permissions.mode' && value === 'ask'
}
