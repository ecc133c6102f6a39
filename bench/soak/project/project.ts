// Sessions and a person who take turns in one git repository. The undo property test supplies the commands, the record
// of who changed what, and the checks of each undo and redo.
import { deepEqual, ok } from 'node:assert/strict'
import { readdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { RevertOptions, RevertPreview } from 'belay-agent/session'
import { type Command, Commands } from '../../../test/undo/property/commands.ts'
import { History } from '../../../test/undo/property/history.ts'
import { checkRecovery, type Trashed } from '../../../test/undo/property/recovery.ts'
import { isGitSlot, readState, slotsThatDiffer } from '../../../test/undo/property/state.ts'
import { Undos } from '../../../test/undo/property/undos.ts'
import { Conversation } from '../conversation.ts'
import { kindsOfCall, kindsOfChange, kindsOfUndo } from '../counts.ts'
import { Episode } from '../episode.ts'
import type { Rig } from '../rig.ts'
import { ProjectAgent } from './project-agent.ts'
import { checkWithGit } from './real-git.ts'
import { Servers } from './servers.ts'

/** One line of work in the project. A fork can carry it on. */
interface Worker {
  script: ProjectAgent
  conversation: Conversation
  undos: Undos
}

const repositoryOf = (slot: string): string => slot.slice(0, slot.indexOf('|'))

export class Project extends Episode {
  readonly worktree: string
  readonly history: History
  readonly commands: Commands
  readonly servers: Servers
  readonly trashed: Trashed[] = []
  /** `checkWithGit` runs `git fsck` after every undo that touches git, so `Undos` need not. */
  readonly hasPruned = false
  #hasLateWrites = false

  /** `worktree` holds a fresh copy of the template. */
  constructor(rig: Rig, seed: number, worktree: string) {
    super(rig, seed)
    this.worktree = worktree
    this.history = new History(worktree)
    this.commands = new Commands(this.random, this.history, worktree)
    this.servers = new Servers(worktree, `${worktree}-pipes`)
  }

  /** Whether a report has to be free of doubt. The log rightly doubts what a background command writes after its turn. */
  get isLogged(): boolean {
    return this.rig.recording === 'log' && !this.#hasLateWrites
  }

  async play(): Promise<void> {
    const { rig, random, history, worktree, trashed } = this
    const workers: Worker[] = []
    for (const name of random.pick(['A', 'A', 'AB'])) workers.push(await this.#hire(name))
    for (let left = 8 + random.below(16); left > 0; left--) {
      random.startAfresh()
      const [worker, seen] = [random.pick(workers), history.events.length]
      await this.#step(worker)
      this.throwKeptError()
      this.servers.checkNothingElseRuns()
      await this.#checkRepositories(seen)
      for (const conversation of this.conversations) await conversation.readers.check()
    }
    for (const kind of history.events.flatMap(kindsOfChange)) rig.count(kind)
    this.log("bring back the person's lines")
    const sessions = [...this.conversations].map(({ session }) => session).reverse()
    await checkRecovery({ worktree, history, sessions, trashed, unseen: new Set(), isLogged: rig.recording === 'log' })
    rig.count('projects')
  }

  override async cleanUp(): Promise<void> {
    await super.cleanUp()
    this.servers.expectEnded(() => true)
    this.servers.checkNothingElseRuns()
    for (const folder of [this.worktree, `${this.worktree}-pipes`]) rmSync(folder, { recursive: true })
  }

  handEdit(): void {
    this.#byHand(this.commands.byHand())
  }

  /** `Undos` calls this after each undo or redo that went ahead. `from` is where its first turn began. */
  carriedOut(sessionId: string, from: number, options: RevertOptions, report: RevertPreview): void {
    for (const kind of kindsOfUndo(options, report)) this.rig.count(kind)
    if (report.direction === 'redo' || options.paths || options.only === 'conversation') return
    this.servers.expectEnded((server) => server.sessionId === sessionId && server.turnStart >= from)
  }

  async #hire(name: string): Promise<Worker> {
    const script = new ProjectAgent(this, name)
    const session = await this.rig.runtime.createSession({ worktree: this.worktree })
    const conversation = this.keep(new Conversation(this, session, script))
    return { script, conversation, undos: new Undos(this, name, session) }
  }

  #step(worker: Worker): unknown {
    const { undos, conversation } = worker
    const hasTurns = undos.turns.length > 0
    const isSettled = hasTurns && !undos.isPending
    return this.random.weighted<() => unknown>([
      [24, () => this.#turn(worker)],
      [10, () => this.handEdit()],
      [2, () => this.#byHand(this.commands.personsCommit())],
      [1, () => this.#byHand(this.commands.personsGit())],
      [this.servers.running().length > 0 ? 6 : 0, () => this.#upload()],
      [hasTurns ? 16 : 0, () => undos.undo()],
      [undos.isPending ? 8 : 0, () => undos.redo()],
      [isSettled ? 2 : 0, () => this.#leavingFiles(() => conversation.compact())],
      [isSettled ? 2 : 0, () => this.#leavingFiles(() => this.#moveToFork(worker))],
      [isSettled ? 1 : 0, () => this.#leavingFiles(() => this.#forkAndDelete(worker))],
      [2, () => this.#leavingFiles(() => this.#gc())],
    ])()
  }

  async #turn({ script, conversation, undos }: Worker): Promise<void> {
    const { history, rig } = this
    const [start, before] = [history.events.length, history.now]
    this.log(`${undos.name}: prompt`)
    undos.settle()
    script.beginTurn(conversation.session.id)
    const turn = await conversation.takeTurn({ stops: 55, callMs: 40, beforeStop: script.beforeStop })
    const { messageId, result, stored, calls } = turn
    this.throwKeptError()
    if (result.error) throw result.error
    this.log(`  calls: ${calls.map(({ status }) => status).join(', ')}`)
    for (const { name, status } of calls) ok(status !== 'abandoned', `The ${name} tool ignored a stop.`)
    this.servers.checkNothingElseRuns()
    if (calls.some(({ status }) => status === 'aborted')) this.#removeGitLocks()
    script.look()
    for (const kind of calls.flatMap(kindsOfCall)) rig.count(kind)
    const kept = undos.turns.filter((earlier) => stored.some(({ id }) => id === earlier.messageId))
    undos.turns = [...kept, { messageId, start, end: history.events.length, before }]
  }

  /** A git that is killed can leave a lock, and then tells the person to remove it. */
  #removeGitLocks(): void {
    const repositories = [...readState(this.worktree).keys()].filter((slot) => slot.endsWith('|repository|'))
    for (const folder of repositories.map((slot) => join(this.worktree, repositoryOf(slot)))) {
      for (const name of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
        if (!name.endsWith('.lock')) continue
        this.log(`by hand: remove ${name}`)
        rmSync(join(folder, name))
      }
    }
  }

  #byHand(command: Command): void {
    command.run()
    const { changes } = this.history.record({ kind: 'person' })
    this.log(`by hand: ${command.text}${changes.length > 0 ? '' : '  (no change)'}`)
  }

  /** What a background command writes after its turn is the person's work, and must stay. */
  async #upload(): Promise<void> {
    const line = this.commands.newLine('person')
    this.log(`through a background command: ${line}.txt`)
    this.#hasLateWrites = true
    await this.servers.write(this.random.pick(this.servers.running()), `${line}.txt`, line)
    this.history.record({ kind: 'person' })
    this.rig.count('background commands: writes after their turn')
  }

  /** The fork must be able to undo the original's turns, even once the original is gone. */
  async #moveToFork(worker: Worker): Promise<void> {
    const { conversation: original, undos } = worker
    this.log(`${undos.name}: go on in a fork`)
    worker.conversation = this.keep(await original.fork())
    worker.undos = new Undos(this, undos.name, worker.conversation.session)
    worker.undos.turns = undos.turns
    // A session's trash goes with it, and may hold the only copy of the person's work.
    if ((await original.session.trash()).length > 0) return
    this.log('  delete the original')
    await this.delete(original)
    this.servers.expectEnded(({ sessionId }) => sessionId === original.session.id)
    await this.#gc()
  }

  /** Deleting a fork must free nothing that the original needs. */
  async #forkAndDelete({ conversation, undos }: Worker): Promise<void> {
    this.log(`${undos.name}: fork, and delete the fork`)
    await this.delete(this.keep(await conversation.fork(this.random.pick(undos.turns).messageId)))
    await this.#gc()
  }

  async #gc(): Promise<void> {
    this.log('gc')
    await this.rig.runtime.gc()
    this.rig.count('gc')
  }

  async #leavingFiles(work: () => Promise<void>): Promise<void> {
    await work()
    const changed = slotsThatDiffer(this.history.now, readState(this.worktree))
    deepEqual(changed, [], `The project changed, although no turn or undo ran: ${changed}`)
  }

  /** Asks git about each repository that an undo or a redo has changed since the event `from`. */
  async #checkRepositories(from: number): Promise<void> {
    const { events, now } = this.history
    const slots = events.slice(from).flatMap(({ actor, changes }) => (actor.kind === 'undo' ? changes : []))
    for (const path of new Set(slots.flatMap(({ slot }) => (isGitSlot(slot) ? repositoryOf(slot) : [])))) {
      if (!now.has(`${path}|repository|`)) continue
      await checkWithGit(this.worktree, path, now)
      this.rig.count('repositories checked by git')
    }
  }
}
