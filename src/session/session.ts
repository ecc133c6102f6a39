import type { Input, Run, RunResult } from '../agent/index.ts'
import type {
  AbandonReport,
  CommandInfo,
  CommandOutputOptions,
  InterruptedUndo,
  LoggedTurn,
  RestoreItem,
  RestoreResult,
  RevertOptions,
  RevertResult,
  TrashItem,
  UnrevertOptions,
} from '../messages/index.ts'
import {
  type ClientResult,
  checkAnswer,
  checkCount,
  checkResult,
  type DiffOptions,
  type FileDiff,
  type Message,
  messageNotFound,
  type PendingChange,
  type PendingPermission,
  type PermissionAnswer,
  type PermissionMode,
  type PermissionReply,
  type PromptInput,
  type RevertPreview,
  type SessionInfo,
  type SessionState,
  type SessionStatus,
  type StopMode,
  withBoundedSummary,
} from '../messages/index.ts'
import type { Lease } from '../record/index.ts'
import { checkId, MessageReader, type SessionRecord, statusOf, unlessBusy } from '../record/index.ts'
import { placesChangedAt } from '../snapshot/index.ts'
import {
  afterFinalizing,
  hasCrashedCalls,
  messagesForUndo,
  netDiff,
  type ResumeUndoOptions,
  type SessionUndo,
  turnDiff,
  unfinishedUndo,
  type WithContext,
  withoutUnreported,
} from '../undo/index.ts'
import { Answering } from './answers.ts'
import { Commands, type StartCommandOptions } from './commands.ts'
import { assertContext } from './context.ts'
import { removeWaiting, setMode } from './control.ts'
import { type FollowedEvent, Follower, type FollowOptions, stateOf } from './follow/follower.ts'
import { type ForkOptions, forkSession } from './fork.ts'
import { readLog } from './log.ts'
import { moveSession } from './move.ts'
import type { SessionParts } from './parts.ts'
import { pendingIn, previewChange } from './pending.ts'
import { compensatedByWorker } from './pool/compensations.ts'
import type { PromptOptions, ResumeOptions } from './prompts/options.ts'
import { type StopOptions, stopSession } from './stop.ts'
import { type SessionUpdate, updateSession } from './update.ts'

export interface MessagePage {
  /** Only the latest this many. */
  limit?: number
  /** Only those before the message with this id, such as the first of the last page. */
  before?: string
}

/**
 * A stored conversation. The object is only a handle: any number, in any process, can stand for one session.
 *
 * @example
 * const run = await session.prompt('Fix the failing test')
 * const { unsent } = await session.stop()
 */
export class Session<Context = unknown, Output = unknown> {
  readonly id: string
  readonly #parts: SessionParts

  /** @internal */
  constructor(id: string, parts: SessionParts) {
    this.id = id
    this.#parts = parts
  }

  /** Starts a turn. Resolves once the prompt is stored. */
  prompt(input: Input, options?: PromptOptions<Context>): Promise<Run<Output>> {
    return this.#parts.prompts.submit(this.id, input, options) as Promise<Run<Output>>
  }

  /** Stops the running turn or an undo's compensations, in whichever process, and hands back the prompts that waited. Resolves once it has ended. */
  stop(mode: StopMode = 'auto', options: StopOptions = {}): Promise<{ unsent: PromptInput[] }> {
    return stopSession(this.#parts, this.id, mode, options)
  }

  /** Takes one prompt out of those that wait or are unsent. It is not `removed` if its turn has begun, or it is gone. */
  async removeWaiting(promptId: string): Promise<{ removed: boolean }> {
    checkId('The id of a prompt', promptId)
    const { store, prompts } = this.#parts
    return { removed: await prompts.inOrder(this.id, () => removeWaiting(store, this.id, promptId)) }
  }

  /** Renames the session, even while a turn runs. */
  update(changes: SessionUpdate): Promise<SessionInfo> {
    return updateSession(this.#parts.store, this.id, changes)
  }

  async status(): Promise<SessionStatus> {
    return statusOf(await this.#read())
  }

  async info(): Promise<SessionInfo> {
    return structuredClone((await this.#parts.records.readWithoutFlush(this.id)).info)
  }

  /** Its info, status, waiting prompts and permission mode, as of one moment. */
  async state(): Promise<SessionState & { status: SessionStatus }> {
    const record = await this.#read()
    return { ...stateOf(record), status: statusOf(record) }
  }

  /** The conversation, oldest first. With `limit` or `before`, only that page is read. */
  async messages({ limit, before }: MessagePage = {}): Promise<Message[]> {
    if (limit !== undefined) checkCount('limit', limit, 1)
    if (before !== undefined) checkId('before', before)
    await this.#parts.programs.read(this.id)
    if (limit === undefined && before === undefined) return this.#reader().all()
    return (await this.#reader().page(limit, before)).map(withBoundedSummary)
  }

  /** @internal */
  async hasMessage(messageId: string): Promise<boolean> {
    return (await this.#reader().find(messageId)) !== undefined
  }

  /** @internal The turns that an undo with these options, or a redo, can reach. */
  async messagesForUndo(options: RevertOptions): Promise<Message[]> {
    return messagesForUndo(this.#reader(), await this.#parts.programs.read(this.id), options)
  }

  /** @internal For each path, the real places that an undo of it changes, on the machine that has the worktree. */
  async placesChangedAt(paths: readonly string[]): Promise<string[][]> {
    const info = await this.info()
    const workspace = info.workspace && (await this.#parts.workspaces.of(info))
    return (workspace?.placesChangedAt ?? placesChangedAt)(info.worktree ?? '/', paths)
  }

  /** Catches up, then follows without a gap, until `signal` fires, the loop is left or the runtime closes. */
  events(options?: FollowOptions): AsyncIterableIterator<FollowedEvent> {
    return new Follower(this.#parts, this.id, options)
  }

  /** A new session with the messages before the prompt `messageId`, or up to the reply `messageId`, or with all. */
  async fork(options: ForkOptions = {}): Promise<Session<Context, Output>> {
    const forkId = await forkSession(this.#parts, await this.#read(), options)
    return new Session(forkId, this.#parts)
  }

  /** Summarises the conversation for the model. The messages stay. `stop` ends it, and changes nothing. */
  async compact(options: Pick<PromptOptions, 'messages'> = {}): Promise<RunResult<Output>> {
    const result = await (await this.#parts.prompts.compact(this.id, options)).result
    if (result.error) throw result.error
    return result as RunResult<Output>
  }

  /** What a turn changed, or without `messageId`, what the whole conversation has. By default, all of it in full. */
  async diff(messageId?: string, options?: DiffOptions): Promise<FileDiff[]> {
    const record = await this.#readWithPatches()
    const reader = this.#reader()
    const { tracker } = this.#parts.undoFor(record.info)
    if (messageId === undefined)
      return tracker ? netDiff(afterFinalizing(await reader.all(), record), tracker, options) : []
    const turn = await reader.turn(messageId)
    if (turn.length === 0 && !(await reader.find(messageId))) throw messageNotFound(messageId)
    return turnDiff(turn, tracker, options)
  }

  /**
   * The turns, numbered, with what each changed and whether that has been undone. With `from`, the id of a message, they
   * are read and numbered from its turn on.
   */
  async log({ from }: { from?: string } = {}): Promise<LoggedTurn[]> {
    return readLog(this.#reader(), await this.#readWithPatches(), from)
  }

  /** The report that `revert` would give, or without `messageId` and `paths`, that of `unrevert`. It changes nothing. */
  async previewRevert(options: RevertOptions = {}): Promise<RevertPreview> {
    const record = await this.#parts.programs.read(this.id)
    // A crashed call whose patch is still to be written belongs in the preview too.
    if (hasCrashedCalls(record) && !record.lease)
      await this.#undo((undo, lease) => undo.recoverOrRefuse(lease)).catch(unlessBusy)
    return this.#parts.undoFor(record.info).preview(this.#parts.store, { ...options })
  }

  /**
   * Takes back what the agent did from a turn on, or from a part. Other people's changes stay; where they are in the
   * way, it changes nothing and rejects with `RevertConflictError`. What it replaces goes to the trash. The result's
   * `report` says what went back and what stays. The next prompt makes it final.
   */
  revert(options: RevertOptions & WithContext<Context>): Promise<RevertResult> {
    return this.#compensating(options, (undo, lease) => undo.revert(lease, { ...options }))
  }

  /** Brings back all that the pending revert took. */
  unrevert(options: UnrevertOptions & WithContext<Context> = {}): Promise<RevertResult> {
    return this.#compensating(options, (undo, lease) => undo.unrevert(lease, options))
  }

  /** Retries the compensation at which an undo or a redo stopped, or skips it, and goes on. Gives the whole report. */
  resumeUndo(options: ResumeUndoOptions<Context> = {}): Promise<RevertResult> {
    return this.#compensating(options, (undo, lease) => undo.resume(lease, { ...options }))
  }

  /**
   * The undo or redo that was interrupted and has since been finished, if nothing has followed it. Ask before you repeat
   * one. With `forget`, later calls give nothing.
   */
  async interruptedUndo({ forget = false }: { forget?: boolean } = {}): Promise<InterruptedUndo | undefined> {
    const { unreported, lease, journal } = await this.#read()
    // Under a lease, the undo's own caller is about to get the report.
    if (!unreported || lease || journal?.effects?.areNext) return undefined
    if (forget) await this.#parts.store.update(this.id, (record) => ({ record: withoutUnreported(record) }))
    return unreported
  }

  /** Gives up on an undo that `info().unfinishedUndo` reports, and says where each of its files stands. */
  abandonUndo(): Promise<AbandonReport> {
    return this.#undo((undo, lease) => undo.abandon(lease))
  }

  /** All that an undo or a redo has replaced or deleted in the last 30 days, the latest first. */
  async trash(): Promise<TrashItem[]> {
    return this.#parts.undoFor((await this.#read()).info).trash()
  }

  /** Brings an item back, to its own path or to the path `to` in the worktree. What it replaces goes to the trash. */
  restoreFromTrash(id: string, { to }: { to?: string } = {}): Promise<RestoreResult> {
    return this.#undo((undo, lease) => undo.restore(lease, id, to))
  }

  /** Brings several items back in one step: all of them, or none. */
  restoreAllFromTrash(items: readonly RestoreItem[]): Promise<RestoreResult[]> {
    return this.#undo((undo, lease) => undo.restoreAll(lease, items))
  }

  /** Empties the trash. `runtime.gc()` then frees the disk. */
  purgeTrash(): Promise<{ purged: number }> {
    return this.#undo(async (undo, { record }) => {
      if (record.journal) throw unfinishedUndo(record.info)
      return { purged: undo.tracker ? await undo.operations().removeFromTrash() : 0 }
    })
  }

  /** Tells the session that its worktree has been moved or renamed. Its undo and its trash move with it. */
  move(worktree: string): Promise<SessionInfo> {
    return this.#parts.leases.hold(this.id, (lease) => moveSession(this.#parts, lease, worktree))
  }

  /** The background commands of the agent and of the app, the oldest first, whichever process holds them. */
  commands(): Promise<CommandInfo[]> {
    return new Commands(this.#parts, this.id).list()
  }

  /** Gives `commands()` now, and again whenever one starts or ends. */
  watchCommands({ signal }: { signal?: AbortSignal } = {}): AsyncIterableIterator<CommandInfo[]> {
    return new Commands(this.#parts, this.id).watch(signal)
  }

  /** Starts the app's own bash command in the worktree, such as a dev server. No stop of a turn and no undo ends it. */
  startCommand(command: string, options?: StartCommandOptions): Promise<CommandInfo> {
    return new Commands(this.#parts, this.id).start(command, options)
  }

  /** A command's output so far, and then live until the command ends. Reading takes nothing away from the model. */
  commandOutput(id: string, options?: CommandOutputOptions): AsyncIterableIterator<string> {
    return new Commands(this.#parts, this.id).output(id, options)
  }

  /** Ends a background command. Resolves when its processes are gone. */
  stopCommand(id: string): Promise<CommandInfo> {
    return new Commands(this.#parts, this.id).stop(id)
  }

  /** The calls that wait for a person's approval. */
  async pendingPermissions(): Promise<PendingPermission[]> {
    return pendingIn(await this.#read(), 'permission')
  }

  /** What a `write` or an `edit` that waits for approval would do now. It gives nothing for any other request. */
  async pendingChange(requestId: string): Promise<PendingChange | undefined> {
    const record = await this.#read()
    const question = pendingIn(record, 'permission').find((pending) => pending.requestId === requestId)
    return question && previewChange(this.#parts, structuredClone(record.info), question)
  }

  /**
   * Answers a question about a call, from any process. If the turn was only waiting, it is resumed here. Given an object, it
   * resolves with the turn's run. An answer that cannot be used is refused, and the question stays open.
   */
  replyPermission(requestId: string, answer: PermissionAnswer & ResumeOptions<Context>): Promise<Run<Output>>
  replyPermission(requestId: string, answer: PermissionReply): Promise<void>
  async replyPermission(
    requestId: string,
    given: PermissionReply | (PermissionAnswer & ResumeOptions),
  ): Promise<unknown> {
    const isPlain = typeof given !== 'object' || given === null
    const { context, messages, ...answer } = isPlain
      ? ({ reply: given, messages: 'turn' } as const as Exclude<typeof given, PermissionReply>)
      : given
    const run = await Answering.give(this.#parts, this.id, requestId, checkAnswer(answer), { context, messages })
    return isPlain ? undefined : run
  }

  /** The calls of client tools that wait for their results. */
  async pendingResults(): Promise<PendingPermission[]> {
    return pendingIn(await this.#read(), 'result')
  }

  /** Gives a client tool's call its result, and resumes the turn like `replyPermission`. */
  async replyResult(
    requestId: string,
    result: ClientResult | string,
    options: ResumeOptions<Context> = {},
  ): Promise<Run<Output>> {
    return Answering.give(this.#parts, this.id, requestId, { result: checkResult(result) }, options) as Promise<
      Run<Output>
    >
  }

  /** Applies from the next call on, even in a running turn, and closes the breaker. `undefined` restores the agent's mode. */
  async setPermissionMode(mode: PermissionMode | undefined): Promise<void> {
    await this.#read()
    await setMode(this.#parts.store, this.id, mode)
  }

  #undo<T>(work: (undo: SessionUndo, lease: Lease) => Promise<T>): Promise<T> {
    const { programs, undoFor } = this.#parts
    return programs.hold(this.id, (lease) => work(undoFor(lease.record.info), lease))
  }

  async #compensating(
    options: WithContext | undefined,
    work: (undo: SessionUndo, lease: Lease) => Promise<RevertResult>,
  ): Promise<RevertResult> {
    assertContext(this.#parts, options?.context)
    return compensatedByWorker(this.#parts, await this.#undo(work))
  }

  /** A call that a lost link cut off gets its patch first, if the workspace is back. */
  async #readWithPatches(): Promise<SessionRecord> {
    const { programs, leases } = this.#parts
    const record = await programs.read(this.id)
    if (!record.info.workspace || !hasCrashedCalls(record) || record.lease) return record
    await leases.recover(this.id)
    return programs.read(this.id)
  }

  #reader(): MessageReader {
    return new MessageReader(this.#parts.store, this.id)
  }

  #read(): Promise<SessionRecord> {
    return this.#parts.records.read(this.id)
  }
}
