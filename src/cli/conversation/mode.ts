import type { PermissionMode, SessionState } from '../../messages/index.ts'
import type { Session } from '../../session/index.ts'

/**
 * The permission mode that this command runs under. A flag's mode is set on the agent, not stored.
 * A mode chosen with `/mode` is stored, so that it reaches a running turn. A stored `auto` is never inherited.
 */
export class Mode {
  readonly #agentMode: PermissionMode
  readonly #byFlag: boolean
  #chosen: PermissionMode | undefined
  /** The session that has been given the choice. Giving it again would close the breaker. */
  #givenTo: Session | undefined

  constructor(agentMode: PermissionMode, byFlag: boolean) {
    this.#agentMode = agentMode
    this.#byFlag = byFlag
  }

  choose(mode: PermissionMode): void {
    this.#chosen = mode
    this.#givenTo = undefined
  }

  async applyTo(session: Session): Promise<void> {
    if (this.#givenTo !== session && (this.#chosen || this.#byFlag)) await session.setPermissionMode(this.#chosen)
    else await this.#dropAuto(session)
    this.#givenTo = session
  }

  async of(session: Session | undefined): Promise<Required<SessionState['permissions']>> {
    const stored = (await session?.state())?.permissions
    return { mode: stored?.mode ?? this.#chosen ?? this.#agentMode, breakerOpen: stored?.breakerOpen ?? false }
  }

  async #dropAuto(session: Session): Promise<void> {
    const { mode, breakerOpen } = (await session.state()).permissions
    if (mode !== 'auto' || (this.#chosen ?? this.#agentMode) === 'auto') return
    // Setting a mode closes the breaker, which nobody has asked for here.
    await session.setPermissionMode(breakerOpen ? 'ask' : this.#chosen)
  }
}
