import type { PermissionMode, SessionState } from '../messages/index.ts'
import type { Session } from '../session/index.ts'

/** The permission mode that this command runs under. A session keeps its mode, but `auto` is never inherited. */
export class Mode {
  readonly #byDefault: PermissionMode
  #chosen: PermissionMode | undefined
  /** The session that has been given the choice. Giving it again would close the breaker. */
  #givenTo: Session | undefined

  constructor(byDefault: PermissionMode, chosen: PermissionMode | undefined) {
    this.#byDefault = byDefault
    this.#chosen = chosen
  }

  choose(mode: PermissionMode): void {
    this.#chosen = mode
    this.#givenTo = undefined
  }

  async applyTo(session: Session): Promise<void> {
    const mode = this.#givenTo === session || !this.#chosen ? await this.#insteadOfAuto(session) : this.#chosen
    if (mode) await session.setPermissionMode(mode)
    this.#givenTo = session
  }

  async of(session: Session | undefined): Promise<Required<SessionState['permissions']>> {
    const stored = (await session?.state())?.permissions
    return { mode: stored?.mode ?? this.#chosen ?? this.#byDefault, breakerOpen: stored?.breakerOpen ?? false }
  }

  async #insteadOfAuto(session: Session): Promise<PermissionMode | undefined> {
    const own = this.#chosen ?? this.#byDefault
    const { mode, breakerOpen } = (await session.state()).permissions
    if (mode !== 'auto' || own === 'auto') return undefined
    // Setting a mode closes the breaker, which nobody has asked for here.
    return breakerOpen ? 'ask' : own
  }
}
