import { PERMISSION_MODES, type PermissionMode } from '../messages/index.ts'
import type { Permissions } from './options.ts'

/** What permissions remember from call to call. A session stores it, so it holds across runs. */
export interface PermissionState {
  /** Overrides the agent's mode. */
  mode?: PermissionMode
  /** How many calls in a row have been denied. */
  denials: number
  breakerOpen: boolean
  /** What a person answered `always` to. */
  grants: readonly string[]
}

export const FRESH_PERMISSIONS: PermissionState = { denials: 0, breakerOpen: false, grants: [] }

/** Where the state is kept. */
export interface PermissionMemory {
  readonly state: PermissionState
  update(changes: Partial<PermissionState>): void
}

/** A memory that lasts for one run. */
export function freshMemory(): PermissionMemory {
  const state = { ...FRESH_PERMISSIONS }
  return { state, update: (changes) => Object.assign(state, changes) }
}

/** Setting the mode also closes the breaker. */
export function withMode(state: PermissionState, mode: PermissionMode | undefined): PermissionState {
  return { ...state, mode, denials: 0, breakerOpen: false }
}

/** The mode in force. The breaker can only make it stricter. */
export function modeInForce(
  state: PermissionState,
  options: Pick<Permissions, 'mode' | 'fallbackMode'>,
): PermissionMode {
  const { mode = options.mode ?? 'ask', breakerOpen } = state
  const { fallbackMode = 'ask' } = options
  return breakerOpen && PERMISSION_MODES.indexOf(fallbackMode) < PERMISSION_MODES.indexOf(mode) ? fallbackMode : mode
}
