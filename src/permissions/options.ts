import {
  BelayError,
  checkOneOf,
  PERMISSION_MODES,
  type PermissionAnswer,
  type PermissionMode,
  type PermissionReply,
} from '../messages/index.ts'
import type { PermissionRequest, PermissionRule } from './request.ts'
import { checkRules } from './rules.ts'

type Decision = PermissionRule['action']

export type Ask<Context = unknown> = (
  request: PermissionRequest<Context>,
  signal: AbortSignal,
) => PermissionReply | PermissionAnswer | Promise<PermissionReply | PermissionAnswer>

export interface Permissions<Context = unknown> {
  /** `ask` by default. */
  mode?: PermissionMode
  /** They come before the mode, and `deny` always wins. */
  rules?: readonly PermissionRule[]
  /** Judges calls automatically, in the mode `auto`. */
  decide?: (request: PermissionRequest<Context>, signal: AbortSignal) => Decision | Promise<Decision>
  /** Asks a person. Without it, a session waits for `replyPermission`; `false` says that nobody will answer. */
  ask?: Ask<Context> | false
  /** A turn that only waits for answers ends its run as `waiting`, and holds no process. An answer resumes it. */
  durable?: boolean
  /** The denials in a row that open the breaker. 3 by default. */
  maxDenials?: number
  /** The mode while the breaker is open, unless the mode is stricter. `ask` by default. */
  fallbackMode?: Exclude<PermissionMode, 'auto'>
}

export function checkPermissions<Context>(permissions: Permissions<Context>): void {
  const { mode = 'ask', fallbackMode = 'ask', maxDenials = 3, rules = [] } = permissions
  checkOneOf('The permission mode', mode, PERMISSION_MODES)
  checkOneOf('fallbackMode', fallbackMode, ['ask', 'accept-edits'])
  if (!(maxDenials >= 1)) throw new BelayError('invalid-option', `maxDenials must be at least 1, not ${maxDenials}.`)
  checkRules(rules)
  const { durable = false, ask } = permissions
  if (typeof durable !== 'boolean') throw new BelayError('invalid-option', 'durable must be true or false.')
  if (durable && ask !== undefined) {
    throw new BelayError('invalid-option', 'A durable approval is answered with replyPermission. Leave ask out.')
  }
}
