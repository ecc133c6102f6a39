// Draws one session's undos and redos, carries them out and checks them.
import assert from 'node:assert/strict'
import { dirname } from 'node:path'
import type { RevertOptions, RevertPreview, Session } from '../../../src/exports/session.ts'
import { Choices } from './choices.ts'
import { checkDifferences } from './differences.ts'
import { checkExactness } from './exactness.ts'
import type { Event, History, Turn } from './history.ts'
import type { Random } from './random.ts'
import type { Trashed } from './recovery.ts'
import { checkHandEditsStay, checkReport, checkScope } from './report.ts'
import { checkSecrecy } from './secrecy.ts'
import { isFileOrLink, isGitSlot, pathOf, type State, slotsThatDiffer } from './state.ts'
import { runShell } from './template.ts'

/** What a session's undos need from the sequence that they are part of. */
interface Sequence {
  random: Random
  history: History
  worktree: string
  trashed: Trashed[]
  hasPruned: boolean
  isLogged: boolean
  log(step: string): void
  handEdit(): void
  /** Hears of each undo or redo that went ahead. `from` is the `start` of the earliest turn that it can have touched. */
  carriedOut?(sessionId: string, from: number, options: RevertOptions, report: RevertPreview): void
}

export class Undos {
  /** The turns that are still in the conversation. */
  turns: Turn[] = []
  readonly name: string
  readonly session: Session
  readonly #sequence: Sequence
  /** The undos since the last prompt or redo, and the state before the first of them. */
  #pending: { before: State; events: Event[]; choices: Choices } | undefined
  readonly #trashIds = new Set<string>()

  constructor(sequence: Sequence, name: string, session: Session) {
    this.#sequence = sequence
    this.name = name
    this.session = session
  }

  get isPending(): boolean {
    return this.#pending !== undefined
  }

  /** A prompt or a redo ends the pending undo. */
  settle(): void {
    for (const { actor } of this.#pending?.events ?? []) Object.assign(actor, { pending: false })
    this.#pending = undefined
  }

  async undo(): Promise<void> {
    const { random, history } = this.#sequence
    const turn = random.percent(40) ? this.turns.at(-1) : random.pick(this.turns)
    const options = this.#drawOptions(turn)
    const label = `undo to turn ${this.turns.indexOf(turn) + 1}`
    const done = await this.#carryOut(label, options, options.messageId ? turn.start : -1)
    if (!done) return
    this.#pending ??= { before: done.before, events: [], choices: new Choices() }
    const { events, choices } = this.#pending
    events.push(done.event)
    choices.add(options)
    checkScope(done.event, options)
    // Without a turn, each path goes back to a point of its own.
    if (options.messageId)
      checkDifferences(history, { session: this.name, turn, options, choices, report: done.report })
    if (random.percent(20)) await this.redo()
  }

  async redo(): Promise<void> {
    const { history } = this.#sequence
    const { before, events } = this.#pending
    const from = Math.min(...events.map(({ actor }) => (actor.kind === 'undo' ? actor.from : 0)))
    const done = await this.#carryOut('redo', { onConflict: this.#drawOnConflict() }, from)
    const own = done ? [...events, done.event] : events
    const since = history.events.slice(history.events.indexOf(events[0]))
    const differing = slotsThatDiffer(before, history.now)
    if (since.every((event) => own.includes(event) || event.changes.length === 0)) {
      assert(done, 'A redo was refused, although nothing has changed since the undo.')
      assert.deepEqual(differing, [], `A redo did not bring everything back: ${differing}`)
    }
    if (!done) return
    this.#pending.events.push(done.event)
    this.settle()
  }

  #drawOptions(turn: Turn): RevertOptions {
    const { random, history } = this.#sequence
    const changed = history.events
      .slice(turn.start)
      .flatMap(({ actor, changes }) => (actor.kind === 'agent' && actor.session === this.name ? changes : []))
    const somePath = () => (changed.length > 0 ? pathOf(random.pick(changed).slot) : 'a.txt')
    const choice = random.weighted<() => RevertOptions>([
      [11, () => ({})],
      [3, () => ({ only: 'files' })],
      [2, () => ({ only: 'conversation' })],
      [2, () => ({ paths: [somePath()] })],
      [1, () => ({ paths: [somePath()], messageId: undefined })],
      [2, () => ({ keep: [somePath()] })],
      [1, () => ({ git: false })],
      [1, () => ({ strict: true })],
    ])
    return { messageId: turn.messageId, onConflict: this.#drawOnConflict(), ...choice() }
  }

  #drawOnConflict(): RevertOptions['onConflict'] {
    return this.#sequence.random.pick([undefined, 'skip', 'skip', 'overwrite', 'overwrite'] as const)
  }

  /** Returns nothing if it was refused. */
  async #carryOut(label: string, options: RevertOptions, from: number) {
    const { random, history, log } = this.#sequence
    const { session } = this
    log(`${this.name}: ${label} ${JSON.stringify({ ...options, messageId: options.messageId ? undefined : null })}`)
    const preview = await session.previewRevert(options).catch((error) => {
      if (error.code !== 'invalid-path' || !(options.paths ?? options.keep)) throw error
    })
    const expect = preview && random.percent(50) ? preview.token : undefined
    const mayBeStale = expect !== undefined && random.percent(15)
    if (mayBeStale) this.#sequence.handEdit()

    const [before, mark] = [history.now, (await session.info()).revert]
    const request = label === 'redo' ? session.unrevert({ ...options, expect }) : session.revert({ ...options, expect })
    const outcome = await request.catch((error) => ({ error }))
    const event = history.record({ kind: 'undo', session: this.name, from, pending: true })
    checkSecrecy(history, 'a report', [preview, outcome, outcome.error?.message])
    if ('error' in outcome) {
      const { code } = outcome.error
      log(`  refused: ${code}`)
      if (!(mayBeStale && code === 'preview-stale') && code !== refusalOf(preview, options)) throw outcome.error
      assert.deepEqual(event.changes, [], 'A refused undo changed something.')
      assert.deepEqual((await session.info()).revert, mark, 'A refused undo moved the boundary.')
      return undefined
    }

    const { report } = outcome
    log(`  ${summaryOf(report)}`)
    this.#sequence.carriedOut?.(session.id, from, options, report)
    assert.equal(refusalOf(preview, options), undefined, 'An undo went ahead that should have been refused.')
    assert.deepEqual(report, preview, 'The report is not the preview.')
    for (const { path, resolution } of report.conflictDetails)
      assert(resolution === 'skip' || options.onConflict === 'overwrite', `A conflict was overwritten unasked: ${path}`)
    checkReport(event, report)
    checkHandEditsStay(history, report)
    if (this.#sequence.isLogged) checkExactness(history, { session: this.name, turns: this.turns, options, report })
    await this.#checkTrash(event)
    this.#checkObjects(event)
    return { before, event, report }
  }

  async #checkTrash({ changes }: Event): Promise<void> {
    const replaced = changes.filter(({ slot, before }) => !isGitSlot(slot) && isFileOrLink(before))
    if (replaced.length === 0) return
    const items = (await this.session.trash()).filter(({ id }) => !this.#trashIds.has(id))
    for (const { id } of items) this.#trashIds.add(id)
    for (const { slot, before } of replaced) {
      const item = items.find(({ path }) => path === slot)
      assert(item, `A replaced file is not in the trash: ${slot}`)
      this.#sequence.trashed.push({ session: this.session, id: item.id, value: before })
    }
  }

  /** Objects can be missing only after a prune, or in a repository that has come back, so git is asked only then. */
  #checkObjects({ changes, state }: Event): void {
    const { worktree, hasPruned } = this.#sequence
    const atRisk = changes.filter(({ slot }) => isGitSlot(slot) && (hasPruned || slot.includes('|repository|')))
    for (const path of new Set(atRisk.map(({ slot }) => pathOf(slot)))) {
      if (!state.has(`${path}|repository|`)) continue
      const command = `git --git-dir ${path} fsck --connectivity-only --no-dangling`
      const { status, stdout, stderr } = runShell(command, worktree, dirname(worktree))
      assert.equal(status, 0, `A repository is damaged: ${path}: ${stdout}${stderr}`)
    }
  }
}

/** The error that the preview foretells, if any. */
function refusalOf(preview: RevertPreview | undefined, { onConflict, strict }: RevertOptions): string | undefined {
  if (!preview) return 'invalid-path'
  if (preview.conflicts.length > 0 && !onConflict) return 'revert-conflict'
  return strict && preview.stays.some(({ reason }) => reason !== 'kept') ? 'undo-incomplete' : undefined
}

function summaryOf({ restored, merged, conflictDetails, git, stays }: RevertPreview): string {
  const lists = {
    restored,
    merged,
    conflicts: conflictDetails.map(({ path, reason, resolution }) => `${path} (${reason}, ${resolution})`),
    git: git.flatMap(({ repository, outcome, message }) => (outcome === 'stays' ? [] : `${repository}: ${message}`)),
    stays: stays.map(({ path, reason, message }) => (reason === 'git' ? `${path}: ${message}` : `${path} (${reason})`)),
  }
  const filled = Object.entries(lists).filter(([, list]) => list.length > 0)
  return filled.map(([name, list]) => `${name}: ${list.join(', ')}`).join('; ') || 'nothing to do'
}
