// Draws the scripts that the shell tool runs under the write log: several commands, with other people's work in between.
import type { Command, Commands } from './commands.ts'
import { type Actor, addedLines, type History } from './history.ts'
import type { Pauses } from './pauses.ts'
import type { Random } from './random.ts'
import { isFile } from './state.ts'

/** What scripts need from the sequence that they are part of. */
interface Sequence {
  random: Random
  history: History
  unseen: Set<string>
  log(step: string): void
  fail(error: unknown): void
}

export interface ScriptCall {
  actor: Extract<Actor, { kind: 'agent' }>
  /** Lets the second session take a turn, if it still may. */
  overlap?: () => Promise<void>
  /** The script stops once until this resolves. */
  hold?: () => Promise<void>
}

export class Scripts {
  readonly #sequence: Sequence
  readonly #commands: Commands
  readonly #pauses: Pauses

  constructor(sequence: Sequence, commands: Commands, pauses: Pauses) {
    this.#sequence = sequence
    this.#commands = commands
    this.#pauses = pauses
  }

  /** The script's last act is a pause, so the history is up to date when it ends. */
  draw(call: ScriptCall): string {
    const { random, history, log } = this.#sequence
    const { actor, hold } = call
    // Everyone comes back to this file, so that one path changes hands several times within the call.
    const shared = this.#commands.someFile()
    const count = random.pick([1, 1, 2, 2, 3])
    const holdAfter = random.below(count)
    const lines: string[] = []
    log(`  ${actor.session}: shell`)
    if (random.percent(12) && isFile(history.now.get(shared))) lines.push(...this.#withOpenFile(call, shared))
    else if (random.percent(20)) lines.push(this.#pause(call, undefined, () => this.#meanwhile(call, shared)))
    for (let at = 0; at < count; at++) {
      const { text } = random.percent(30) ? this.#commands.changeOf('agent', shared) : this.#commands.byAgent()
      const pause = this.#pause(call, text, async () => {
        if (random.percent(50)) await this.#meanwhile(call, shared)
        if (at === holdAfter) await hold?.()
      })
      lines.push(`(${text})`, pause)
    }
    return lines.join('\n')
  }

  /** The person edits while the command has `path` open. An edit to that very file counts as the command's. */
  #withOpenFile(call: ScriptCall, path: string): string[] {
    const { random, history, unseen, log } = this.#sequence
    const [open, close] = [
      `exec 3>> ${path}; echo ${this.#commands.newLine('agent')} >&3`,
      `echo ${this.#commands.newLine('agent')} >&3; exec 3>&-`,
    ]
    const edit = async () => {
      const command = random.percent(30) ? this.#commands.changeOf('person', path) : this.#commands.byHand()
      this.#byHand(command)
      const event = history.events.at(-1)
      if (!event.changes.some(({ slot }) => slot === path)) return
      event.actor = call.actor
      for (const line of event.changes.flatMap(addedLines)) unseen.add(line)
      log('    which counts as the command, since that has the file open')
    }
    return [open, this.#pause(call, open, edit), close, this.#pause(call, close, async () => {})]
  }

  /** `done` is what the script has done since its last pause. */
  #pause({ actor }: ScriptCall, done: string | undefined, work: () => Promise<void>): string {
    const { history, log, fail } = this.#sequence
    const look = async () => {
      const { changes } = history.record(actor)
      if (done) log(`    ${actor.session}: ${done}${changes.length > 0 ? '' : '  (no change)'}`)
      await work()
    }
    return this.#pauses.add(actor.session, () => look().catch(fail))
  }

  async #meanwhile({ overlap }: ScriptCall, shared: string): Promise<void> {
    const { random } = this.#sequence
    await random.weighted<() => unknown>([
      [4, () => this.#byHand(this.#commands.changeOf('person', shared))],
      [4, () => this.#byHand(this.#commands.byHand())],
      [2, () => this.#byHand(this.#commands.personsCommit())],
      [1, () => this.#byHand(this.#commands.personsGit())],
      [overlap ? 8 : 0, () => overlap()],
    ])()
  }

  #byHand(command: Command): void {
    const { history, log } = this.#sequence
    command.run()
    // It is not marked `during`, since the log has no excuse for mistaking it.
    const { changes } = history.record({ kind: 'person' })
    log(`    meanwhile by hand: ${command.text}${changes.length > 0 ? '' : '  (no change)'}`)
  }
}
