import { z } from 'zod'
import { BelayError } from '../../messages/index.ts'
import { MAX_TIMER_MS } from '../../scope/index.ts'
import type { RemoteWorkspace } from '../port.ts'
import { Link } from './link.ts'
import { OpenCalls } from './open-calls.ts'
import { RemoteOperations } from './operations.ts'
import { PlainPaths } from './plain-paths.ts'
import { absolutePath, foundPlaces } from './replies.ts'
import { diskUse } from './results.ts'
import { overCommand, overStreams, type Transport, type WorkspaceStreams } from './transport.ts'
import { workspaceOver } from './workspace.ts'

export type WorkspaceOptions = (
  | {
      /** A program and its arguments, which run `belay workspace` on the far side. No shell is involved here. */
      command: readonly string[]
      connect?: never
    }
  | {
      /** Starts a `belay workspace`, and gives its streams. It is called again after the link has been lost. */
      connect(): WorkspaceStreams | Promise<WorkspaceStreams>
      command?: never
    }
) & {
  /** How long either side may hear nothing before it gives the link up. 15,000 by default. */
  silenceMs?: number | undefined
  /** How long connecting may take. 30,000 by default. */
  connectMs?: number | undefined
}

const duration = z.number().min(1).max(MAX_TIMER_MS)
const OPTIONS = z
  .strictObject({
    command: z.tuple([z.string().min(1)], z.string()).optional(),
    connect: z.custom<() => WorkspaceStreams>((value) => typeof value === 'function', 'must be a function').optional(),
    silenceMs: duration.default(15_000),
    connectMs: duration.default(30_000),
  })
  .refine(({ command, connect }) => !command !== !connect, 'Give either command, as an array of words, or connect')

/**
 * Connects to a `belay workspace` on another machine, or in a container. Give the result to `createRuntime`.
 * If the link is lost later, the next call makes another.
 *
 * @example
 * const workspace = await connectWorkspace({ command: ['ssh', 'box', 'belay', 'workspace', '--root', '/app'] })
 * const runtime = await createRuntime({ agent, workspace })
 */
export async function connectWorkspace(options: WorkspaceOptions): Promise<RemoteWorkspace> {
  const { success, data, error } = OPTIONS.safeParse(options)
  if (!success) throw new BelayError('invalid-option', `connectWorkspace: ${z.prettifyError(error)}`)
  const { command, connect, ...limits } = data
  const open = async (): Promise<Transport> => (connect ? overStreams(await connect()) : overCommand(command ?? []))
  const link = new Link({ open, ...limits })
  const calls = new OpenCalls()
  const plain = new PlainPaths()
  const { root, host, home } = (await link.connection()).welcome
  return {
    root,
    host,
    close: () => link.close(),
    [Symbol.asyncDispose]: () => link.close(),
    disconnect: () => link.disconnect(),
    locate: (worktree, needsLog = false) => link.ask('locate', { worktree, needsLog }, absolutePath),
    async findPlaces(worktree, paths, call) {
      const places = call && plain.assume(call, worktree, paths)
      return places ? { places, home } : link.ask('findPlaces', { worktree, paths }, foundPlaces)
    },
    placesChangedAt: (worktree, paths) =>
      link.ask('placesChangedAt', { worktree, paths }, z.array(z.array(absolutePath).min(1)).length(paths.length)),
    gc: () => link.request('gc', {}, diskUse),
    toolsFor: (sessionId) => workspaceOver(link, calls, plain, sessionId),
    operationsFor: (sessionId, worktree) => new RemoteOperations(link, calls, { sessionId, worktree }),
  }
}
