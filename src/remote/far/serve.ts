import { realpathSync, statSync } from 'node:fs'
import { homedir, hostname } from 'node:os'
import type { Writable } from 'node:stream'
import { type CancellationToken, ResponseError } from 'vscode-jsonrpc/node'
import { BelayError, NothingChangedError, toBelayError, VERSION } from '../../messages/index.ts'
import { setIdPrograms } from '../../process/index.ts'
import { atMost, Scope } from '../../scope/index.ts'
import type { LocalFileSystemRuntime } from '../../snapshot/index.ts'
import { assertFits, Channel, linkDown } from '../channel.ts'
import { FAILED, type Hello, PROTOCOL, type Welcome } from '../protocol.ts'
import { firstUseOf, replacePredecessor } from './predecessor.ts'
import { type Handlers, handlersOf } from './requests.ts'
import type { SessionCalls } from './session-calls.ts'

export interface ServeOptions {
  /** Worktrees are this folder, or folders under it. */
  root: string
  /** It is closed at the end. */
  fileSystem: LocalFileSystemRuntime
  input: AsyncIterable<Uint8Array>
  output: Writable
  /** Ends it as the loss of the link would. */
  signal: AbortSignal
}

/** A link may go silent before it has said how long to wait for it. */
const HELLO_MS = 60_000
/** Killing a process that is stuck in the kernel takes about six seconds to give up. */
const COMMANDS_END_MS = 10_000

/**
 * The far end of one link. It resolves, with the reason, once the link has closed or gone silent, all commands have
 * been ended, and their patches have been kept.
 */
export async function serveWorkspace({
  fileSystem,
  input,
  output,
  signal,
  ...options
}: ServeOptions): Promise<BelayError> {
  if (!statSync(options.root, { throwIfNoEntry: false })?.isDirectory())
    throw new BelayError('invalid-option', `The root ${options.root} is not a folder. Create it first.`)
  const root = realpathSync(options.root)
  const channel = new Channel(input, output)
  const sessions = new Map<string, SessionCalls>()
  const handlers = handlersOf({ root, fileSystem, channel, sessions, firstUse: firstUseOf(fileSystem.root) })
  const lifetime = new Scope()
  const commands = new Set<Promise<unknown>>()
  const ungreeted = setTimeout(() => channel.lose(linkDown('nobody greeted it')), HELLO_MS)
  let resign: (() => void) | undefined
  let ending: Promise<void> | undefined

  async function greet(hello: Hello): Promise<Partial<Welcome>> {
    const versions = { protocol: PROTOCOL, version: VERSION }
    if (hello.protocol !== PROTOCOL) return versions
    clearTimeout(ungreeted)
    resign = await replacePredecessor(fileSystem.root, hello)
    channel.keepAlive(hello.silenceMs)
    return { ...versions, root, host: hostname(), home: homedir(), now: Date.now(), setIdPrograms: setIdPrograms() }
  }

  const end = (): Promise<void> => (ending ??= finish())
  async function finish(): Promise<void> {
    clearTimeout(ungreeted)
    lifetime.stop('force', { source: 'shutdown' })
    await atMost(COMMANDS_END_MS, Promise.allSettled(commands))
    for (const calls of [...sessions.values()]) await calls.endTurn()
    await fileSystem.close()
    resign?.()
  }

  async function answer(method: string, params: unknown, token: CancellationToken): Promise<unknown> {
    if (method === 'hello') return greet(params as Hello)
    if (method === 'goodbye') return end()
    if (!resign || ending || !Object.hasOwn(handlers, method))
      throw new BelayError('unsupported', `The workspace does not take the request ${method} now.`)
    const scope = new Scope({ parent: lifetime })
    const cancel = (): void => scope.stop('force', { source: 'user' })
    if (token.isCancellationRequested) cancel()
    else token.onCancellationRequested(cancel)
    const work = async (): Promise<unknown> => handlers[method as keyof Handlers](params as never, scope.signal)
    const working = work()
    if (method === 'runCommand') commands.add(working)
    try {
      const result = await working
      assertFits('The answer', result)
      return result
    } finally {
      commands.delete(working)
      void scope.close()
    }
  }

  channel.rpc.onRequest((method, params, token) => answer(method, params, token).catch(asResponse))
  channel.rpc.listen()
  signal.addEventListener('abort', () => channel.lose(linkDown('it was told to end')))
  const reason = await channel.lost
  await end()
  return reason
}

function asResponse(thrown: unknown): ResponseError<object> {
  const error = toBelayError(thrown, 'workspace-failed')
  const { code, message } = error
  return new ResponseError(FAILED, message, {
    code,
    message,
    ...(error instanceof NothingChangedError && { why: error.why }),
  })
}
