import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { newId, type SessionInfo, type SessionStatus } from '../messages/index.ts'
import { dataDirOf, type ProcessEnd } from '../process/index.ts'
import { needsRecovery, newRecord, type SessionQuery, statusOf } from '../record/index.ts'
import { warn } from '../scope/index.ts'
import { type DiskUse, LocalFileSystemRuntime } from '../snapshot/index.ts'
import { SqliteStore } from '../store/index.ts'
import { hasUndoWork, recordingOf, unfinishedUndo } from '../undo/index.ts'
import { Programs } from './exec/programs.ts'
import { assertNoProgram } from './exec/record.ts'
import type { ProgramOptions } from './exec/run.ts'
import { runProgram } from './exec/run.ts'
import type { EventHub } from './follow/hub.ts'
import { locate } from './locate.ts'
import type { PooledRuntimeOptions, RuntimeOptions } from './options.ts'
import { PromptAdmission } from './prompts/admission.ts'
import { createInWorkspace } from './remote/create.ts'
import { agentSource, assemble, checkedRecording, type Services } from './services.ts'
import { Session } from './session.ts'
import { closeOnSigterm } from './sigterm.ts'
import { Turns } from './turns.ts'

export type NewSession = Partial<Pick<SessionInfo, 'id' | 'worktree' | 'home' | 'title' | 'metadata'>> & {
  /** @internal Sees the session with its worktree resolved, just before it is stored, and throws to refuse it. */
  check?(info: SessionInfo): void
}

export interface Runtime<Context = unknown, Output = unknown> extends AsyncDisposable {
  /** What happens in this process, for all sessions. */
  readonly events: EventHub
  createSession(options?: NewSession): Promise<Session<Context, Output>>
  openSession(id: string): Promise<Session<Context, Output>>
  /** The latest first. */
  listSessions(
    query?: SessionQuery,
  ): Promise<{ sessions: (SessionInfo & { status: SessionStatus })[]; cursor?: string }>
  /** Rejects with `BusyError` while it runs. */
  deleteSession(id: string): Promise<void>
  /** Frees the disk that no session needs any more. */
  gc(): Promise<DiskUse>
  /** Forces this process's runs, stores their ends, and ends background commands and `session.events()`. */
  close(): Promise<void>
  /** @internal The option of this name. */
  readonly workspace: RuntimeOptions['workspace']
  /** @internal */
  readonly programs: Programs
  /** @internal */
  runProgram(id: string, options: ProgramOptions): Promise<ProcessEnd>
}

/**
 * Sessions that survive stops, restarts and crashes.
 *
 * @example
 * await using runtime = await createRuntime({ agent })
 * const session = await runtime.createSession({ worktree: '.' })
 * await (await session.prompt('Fix the failing test')).result
 */
export function createRuntime<Context, Output = unknown>(
  options: RuntimeOptions<Context, Output>,
): Promise<Runtime<Context, Output>> {
  return start(options as RuntimeOptions) as Promise<Runtime<Context, Output>>
}

/** A runtime whose turns are run by a pool's workers. */
export function createPooledRuntime(options: PooledRuntimeOptions): Promise<Runtime> {
  return start(options)
}

async function start(options: Partial<RuntimeOptions & PooledRuntimeOptions>): Promise<Runtime> {
  const { agent, pool, leaseMs, workspace } = options
  const agentFor = pool ? undefined : agentSource(agent)
  // A workspace is asked for its write log as each session is created.
  const recording = pool ? undefined : await (workspace ? recordingOf : checkedRecording)(options.recording)
  const root = dataDirOf(options.dataDir)
  const store = options.store ?? new SqliteStore(join(root, 'sessions.db'))
  const fileSystem = options.fileSystem ?? new LocalFileSystemRuntime({ root })
  async function closeOwn(): Promise<void> {
    if (!options.store) await store.close()
    if (!options.fileSystem) await fileSystem.close?.()
  }
  let services: Services
  try {
    services = assemble({ store, fileSystem, workspace, agentFor, leaseMs, recording, pool })
    // Opens the store now, so that a bad one is refused here.
    await store.list({ limit: 1 })
  } catch (error) {
    await closeOwn()
    throw error
  }
  const { hub, leases, records, lifetime, undoFor, workspaces } = services
  const turns = new Turns(services)
  const programs = new Programs(services)
  const parts = { ...services, turns, programs, prompts: new PromptAdmission(services, turns) }

  let closing: Promise<void> | undefined
  const close = (): Promise<void> => (closing ??= shutDown())
  const forgetSigterm = closeOnSigterm(close)
  async function shutDown(): Promise<void> {
    services.closing.stop('force', { source: 'shutdown' })
    await turns.close()
    await workspaces.close()
    lifetime.stop('graceful', { source: 'shutdown' })
    hub.reset()
    // Followers that keep up get to read the last events.
    await nextTurn()
    await closeOwn()
    forgetSigterm()
  }

  return {
    events: hub,
    close,
    workspace,
    programs,
    runProgram: (id, program) => runProgram(services, id, program),
    gc: async () => sumOf(await Promise.all([fileSystem, ...workspaces.all()].map((files) => files.gc()))),
    [Symbol.asyncDispose]: close,
    async createSession({ id = newId('ses'), title, metadata, check, ...place } = {}) {
      const asked = { id, title, metadata, worktree: place.worktree }
      if (!(await createInWorkspace(services, asked, recording === 'log', check))) {
        const record = newRecord({ ...asked, ...(await locate(place, pool?.home, pool ? undefined : fileSystem)) })
        check?.(record.info)
        await store.create(record)
      }
      return new Session(id, parts)
    },
    async openSession(id) {
      await records.readWithoutFlush(id)
      return new Session(id, parts)
    },
    async listSessions(query) {
      const { records: listed, cursor } = await store.list(query)
      const settled = await Promise.all(
        listed.map((record) =>
          needsRecovery(record) || hasUndoWork(record) ? records.read(record.info.id).catch(() => record) : record,
        ),
      )
      return {
        sessions: settled.map((record) => ({ ...record.info, status: statusOf(record) })),
        ...(cursor && { cursor }),
      }
    },
    deleteSession: (id) =>
      leases.hold(id, async ({ record }) => {
        const { info, journal } = record
        assertNoProgram(record)
        // Some of the user's files may be only in the snapshots that would be freed.
        if (journal) throw unfinishedUndo(info)
        const { tracker } = undoFor(info)
        await turns.endBackgroundCommands(id)
        await store.delete(id)
        await Promise.all([
          tracker?.undo?.dropCommands().catch((error: unknown) => warn('Ending background commands', error)),
          tracker?.release().catch((error: unknown) => warn('Freeing snapshots', error)),
        ])
        await workspaces.release(id)
      }),
  }
}

function sumOf(uses: readonly DiskUse[]): DiskUse {
  const [repaired, failed] = [uses.flatMap((use) => use.repaired ?? []), uses.flatMap((use) => use.failed ?? [])]
  return {
    before: uses.reduce((sum, { before }) => sum + before, 0),
    after: uses.reduce((sum, { after }) => sum + after, 0),
    ...(repaired.length > 0 && { repaired }),
    ...(failed.length > 0 && { failed }),
  }
}
