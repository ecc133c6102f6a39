// The workspace port, for one session, over a link.

import type { z } from 'zod'
import { BelayError, isLinkDown, OutOfReachError } from '../../messages/index.ts'
import { currentScope, OWNERSHIP } from '../../scope/index.ts'
import type {
  ChangedFile,
  ChangeRequest,
  Command,
  FileEntry,
  ReadRequest,
  RunningCommand,
  Workspace,
} from '../../workspace/index.ts'
import type { FilePiece, Method, Params } from '../protocol.ts'
import type { Connection } from './connection.ts'
import type { Link } from './link.ts'
import type { OpenCalls } from './open-calls.ts'
import type { PlainPaths } from './plain-paths.ts'
import { changedFile, commandEnd, filePiece, searchResult } from './replies.ts'

const AFTER_LOSS = 'The far side ends its commands by itself. The call was not sent again.'

export function workspaceOver(link: Link, calls: OpenCalls, plain: PlainPaths, sessionId: string): Workspace {
  async function connect(signal: AbortSignal | undefined): Promise<Connection> {
    return link.connectionUnless(signal).catch((error: unknown) => {
      throw isLinkDown(error) ? new BelayError(error.code, `${error.message} The call did not run.`) : error
    })
  }

  async function look<Name extends Method, Value>(
    method: Name,
    params: Params<Name>,
    schema: z.ZodType<Value>,
    signal: AbortSignal | undefined,
  ): Promise<Value> {
    return (await connect(signal)).request(method, params, schema, { signal })
  }

  async function readFile(request: ReadRequest, signal?: AbortSignal): Promise<FileEntry> {
    const first = await plain.use(request, (sent) => look('readFile', sent, filePiece, signal))
    const { path, kind, size } = first
    async function* content(): AsyncGenerator<Uint8Array> {
      let start = request.start ?? 0
      for (let piece: FilePiece = first; ; piece = await look('readFile', { ...request, start }, filePiece, signal)) {
        const bytes = Buffer.from(piece.base64, 'base64')
        start += bytes.length
        if (bytes.length > 0) yield bytes
        // The size is the bound that callers have checked.
        if (piece.isLast || bytes.length === 0 || start >= size) return
      }
    }
    return { path, kind, size, content: content() }
  }

  async function changeFile(request: ChangeRequest, signal: AbortSignal | undefined): Promise<ChangedFile> {
    if (request.dryRun) return look('changeFile', { request, change: undefined }, changedFile, signal)
    const connection = await connect(signal)
    const params = { request, change: calls.change(sessionId) }
    return unlessLost(connection, connection.request('changeFile', params, changedFile, { signal }))
  }

  async function startCommand(
    command: Command,
    onOutput: (text: string) => unknown,
    signal: AbortSignal,
  ): Promise<RunningCommand> {
    const scope = currentScope()
    const connection = await connect(signal)
    const change = calls.change(sessionId)
    const request = { id: change.number, command, change, runId: OWNERSHIP.get(scope)?.runId, graceMs: scope?.graceMs }
    const started = new Promise<void>((started) => connection.commands.set(request.id, { started, output: onOutput }))
    const ended = unlessLost(connection, connection.request('runCommand', request, commandEnd, { signal })).finally(
      () => connection.commands.delete(request.id),
    )
    await Promise.race([started, ended])
    return { ended }
  }

  return {
    readFile,
    startCommand,
    findFiles: (query, signal) => plain.use(query, (sent) => look('findFiles', sent, searchResult, signal)),
    searchText: (query, signal) => plain.use(query, (sent) => look('searchText', sent, searchResult, signal)),
    changeFile: (request, signal) => plain.use(request, (sent) => changeFile(sent, signal)),
  }
}

/** Once a change has been sent, the loss of the link leaves it unknown how much of it was done. */
function unlessLost<Value>(connection: Connection, answer: Promise<Value>): Promise<Value> {
  return answer.catch((error: unknown) => {
    throw isLinkDown(error) && !connection.isAlive
      ? new OutOfReachError(error.code, `${error.message} ${AFTER_LOSS}`)
      : error
  })
}
