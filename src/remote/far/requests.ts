// What the far side does for each request, once it has been greeted.

import { realpath, stat } from 'node:fs/promises'
import { isAbsolute, relative, resolve, sep } from 'node:path'
import { type Baseline, BelayError } from '../../messages/index.ts'
import { findLocalPlaces } from '../../permissions/index.ts'
import type {
  CallDescription,
  LocalFileSystemRuntime,
  LogOptions,
  Reading,
  UndoOperations,
} from '../../snapshot/index.ts'
import { logsOf, placesChangedAt, SnapshotService, whyNoLog } from '../../snapshot/index.ts'
import {
  type ChangedFile,
  type FileEntry,
  localWorkspace,
  MAX_TEXT_BYTES,
  type WorkspacePath,
} from '../../workspace/index.ts'
import type { Channel } from '../channel.ts'
import type { FilePiece, Method, OnPath, Params, Result, Target } from '../protocol.ts'
import { NamedBaselines } from './baselines.ts'
import { runCommand } from './command.ts'
import { SessionCalls, type SessionFiles } from './session-calls.ts'

/** A file that is too large to edit is read only as far as it is needed, in pieces of about this size. */
const PIECE_BYTES = 2 ** 20

export type Handlers = {
  [Name in Exclude<Method, 'hello' | 'goodbye'>]: (
    params: Params<Name>,
    signal: AbortSignal,
  ) => Result<Name> extends null ? Promise<void> : Promise<Result<Name>>
}

export interface FarSide {
  root: string
  fileSystem: LocalFileSystemRuntime
  firstUse: number
  channel: Channel
  /** By the id of their session. */
  sessions: Map<string, SessionCalls>
}

export function handlersOf({ root, fileSystem, firstUse, channel, sessions }: FarSide): Handlers {
  const workspace = fileSystem.listing(localWorkspace)

  function inRoot<Request extends Pick<WorkspacePath, 'worktree'>>(request: Request): Request {
    const way = relative(root, request.worktree)
    if (isAbsolute(request.worktree) && way.split(sep)[0] !== '..') return request
    const message = `The worktree ${request.worktree} is outside the workspace's root, ${root}. Choose a folder under it.`
    throw new BelayError('outside-root', message)
  }

  async function checked<Request extends WorkspacePath>(request: OnPath<Request>): Promise<Request> {
    const { worktree, path, mustBePlain } = inRoot(request)
    const { places = [] } = mustBePlain ? await findLocalPlaces(worktree, [path]) : {}
    if (places.every(({ absolute }) => absolute === resolve(worktree, path))) return request
    const message = `${path} now leads through a symbolic link, so it needs a new permission check. Nothing was done. Call again.`
    throw new BelayError('file-changed', message)
  }

  function callsOf(sessionId: string): SessionCalls {
    const calls = sessions.get(sessionId) ?? new SessionCalls()
    sessions.set(sessionId, calls)
    return calls
  }

  function filesOf(target: Target): SessionFiles & { tracker: object } {
    const state = fileSystem.snapshotState(inRoot(target))
    const tracker = new SnapshotService(fileSystem).tracker(state, target.sessionId)
    const operations = tracker.undo as UndoOperations
    const isOpen = (name: string): boolean => sessions.get(target.sessionId)?.isOpen(name) ?? false
    const baselines = new NamedBaselines({
      operations,
      folder: logsOf(state.repository, target.sessionId),
      firstUse,
      isOpen,
    })
    return { tracker, operations, baselines }
  }

  async function operate({ isUndo, operation, args: sent, ...target }: Params<'operate'>): Promise<unknown> {
    const files = filesOf(target)
    // JSON has made null of each argument that was left out.
    const args = sent.map((arg) => arg ?? undefined)
    switch (isUndo && operation) {
      case 'beginCall':
        return callsOf(target.sessionId).beginCall(files, args[0] as CallDescription, String(args[1]))
      case 'openLog':
        return callsOf(target.sessionId).openLog(files, args[0] as LogOptions)
      case 'beginSweep':
        return callsOf(target.sessionId).beginSweep(files, String(args[0]))
      case 'endSweep':
        return files.operations.endSweep(String(args[0]), Date.now() - Number(args[1]))
      case 'endCalls':
      case 'readLog':
        return (sessions.get(target.sessionId) ?? new SessionCalls()).read(files, { operation, args } as Reading)
      case 'dropCalls':
        await sessions.get(target.sessionId)?.catchUp()
        sessions.get(target.sessionId)?.end(args[0] as Baseline[])
        return files.baselines.drop(args[0] as Baseline[])
    }
    const owner = isUndo ? files.operations : files.tracker
    if (!Object.hasOwn(owner, operation)) throw new BelayError('unsupported', `There is no operation ${operation}.`)
    return Reflect.apply(Reflect.get(owner, operation), owner, args)
  }

  return {
    operate,
    gc: () => fileSystem.gc(),
    findPlaces: (request) => findLocalPlaces(inRoot(request).worktree, request.paths),
    placesChangedAt: (request) => placesChangedAt(inRoot(request).worktree, request.paths),
    readFile: async (request, signal) => pieceOf(await workspace.readFile(await checked(request), signal)),
    findFiles: async (query, signal) => workspace.findFiles(await checked(query), signal),
    searchText: async (query, signal) => workspace.searchText(await checked(query), signal),
    changeFile({ request, change }, signal) {
      const work = async (): Promise<ChangedFile> => workspace.changeFile(await checked(request), signal)
      return change ? callsOf(change.sessionId).change(change, signal, work) : work()
    },
    runCommand(request, signal) {
      inRoot(request.command)
      return runCommand({ channel, workspace, calls: callsOf(request.change.sessionId) }, request, signal)
    },
    catchUp: async ({ sessionId }) => sessions.get(sessionId)?.catchUp(),
    expectReading: ({ reading, isEarly, ...target }) =>
      callsOf(target.sessionId).expectReading(filesOf(target), reading, isEarly),
    expectSummary: async (request) => sessions.get(request.sessionId)?.expectSummary(request) ?? null,
    async forget({ baselines, ...target }) {
      sessions.get(target.sessionId)?.end(baselines)
      filesOf(target).baselines.forget(baselines)
    },
    async endTurn({ sessionId, read }) {
      sessions.get(sessionId)?.end(read)
      await sessions.get(sessionId)?.endTurn()
      if (sessions.get(sessionId)?.isIdle) sessions.delete(sessionId)
    },
    async locate({ worktree, needsLog }) {
      const real = await realpath(resolve(root, worktree)).catch(() => resolve(root, worktree))
      inRoot({ worktree: real })
      if (!(await stat(real).catch(() => undefined))?.isDirectory())
        throw new BelayError(
          'invalid-worktree',
          `The worktree ${worktree} is not a folder in the workspace. Create it first.`,
        )
      const why = needsLog && (await whyNoLog())
      if (!why) return real
      const advice = 'Set the recording to auto or compare, to compare trees instead.'
      throw new BelayError('write-log-unavailable', `There is no write log in the workspace, as ${why}. ${advice}`)
    },
  }
}

async function pieceOf({ content, ...entry }: FileEntry): Promise<FilePiece> {
  const limit = entry.size > MAX_TEXT_BYTES ? PIECE_BYTES : MAX_TEXT_BYTES
  const chunks: Uint8Array[] = []
  let length = 0
  for await (const chunk of content) {
    chunks.push(chunk)
    length += chunk.length
    if (length > limit) break
  }
  return { ...entry, base64: Buffer.concat(chunks).toString('base64'), isLast: length <= limit }
}
