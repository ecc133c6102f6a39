/** The base of Belay's errors. `code` is stable; the message says what happened and what to do. */
export class BelayError extends Error {
  override name = 'BelayError'
  readonly code: string

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Its message says that nothing was changed. `why` is the message without that claim, for a caller who knows better. */
export class NothingChangedError extends BelayError {
  readonly why: string

  constructor(code: string, message: string, why: string) {
    super(code, message)
    this.why = why
  }
}

/** The session is already running a turn, or being changed in another way. */
export class BusyError extends BelayError {
  override name = 'BusyError'
  readonly sessionId: string

  constructor(sessionId: string) {
    super('busy', `The session ${sessionId} is busy. Stop it, or wait until it is idle.`)
    this.sessionId = sessionId
  }
}

/** Work was handed to another machine, which cannot be asked about it any more. Its call ends as `abandoned`. */
export class OutOfReachError extends BelayError {}

export function hasCode(error: unknown, ...codes: string[]): error is BelayError {
  return error instanceof BelayError && codes.includes(error.code)
}

/** The codes that say that a remote workspace cannot be used now. They say nothing about its files. */
export const LINK_DOWN = {
  unreachable: 'workspace-unreachable',
  protocol: 'workspace-protocol',
  version: 'workspace-version',
} as const

export function isLinkDown(error: unknown): error is BelayError {
  return error instanceof BelayError && Object.values<string>(LINK_DOWN).includes(error.code)
}

/** For a `catch` that gives up on something for good. What failed only because a link is down can be had later. */
export function throwIfLinkDown(error: unknown): undefined {
  if (isLinkDown(error)) throw error
}

/** The message of whatever was thrown. Never throws itself. */
export function messageOf(thrown: unknown): string {
  try {
    if (typeof thrown !== 'object' || thrown === null) return String(thrown)
    if ('message' in thrown && typeof thrown.message === 'string') return thrown.message || String(thrown)
    return JSON.stringify(thrown)
  } catch {
    return 'an error that cannot be shown'
  }
}

export function toBelayError(thrown: unknown, code: string): BelayError {
  return thrown instanceof BelayError ? thrown : new BelayError(code, messageOf(thrown), { cause: thrown })
}

/** For values that come from outside the type system. */
export function checkOneOf<T extends string>(what: string, value: unknown, allowed: readonly T[]): T {
  if (allowed.includes(value as T)) return value as T
  throw new BelayError('invalid-option', `${what} must be one of ${allowed.join(', ')}, not ${String(value)}.`)
}

export function checkCount(name: string, value: number, least: number): number {
  if (Number.isSafeInteger(value) && value >= least) return value
  throw new BelayError('invalid-input', `${name} must be a whole number from ${least} up, not ${String(value)}.`)
}

/** For later work on a turn whose context was never stored. */
export function contextRequired(what: string): BelayError {
  const message = `This turn was prompted with a context of its own, which was not stored. Pass a context with the ${what}. Nothing was changed.`
  return new BelayError('context-required', message)
}
