import { OWNERSHIP, runIn, Scope } from '../../scope/index.ts'
import type { CommandEnd, Workspace } from '../../workspace/index.ts'
import type { Channel } from '../channel.ts'
import type { CommandRequest } from '../protocol.ts'
import type { SessionCalls } from './session-calls.ts'

/** How many characters of a command's output may be on their way. Past that it is held up, as by a full pipe. */
const WINDOW = 512_000

export interface CommandPlace {
  channel: Channel
  workspace: Workspace
  calls: SessionCalls
}

/** Runs a command until its processes are gone, and streams its output. It is killed when `signal` fires. */
export async function runCommand(
  { channel, workspace, calls }: CommandPlace,
  { id, command, change, runId, graceMs }: CommandRequest,
  signal: AbortSignal,
): Promise<CommandEnd> {
  const scope = new Scope({ signal, graceMs })
  if (runId) OWNERSHIP.set(scope, { runId, run: scope, starters: [], owner: scope })
  let unconfirmed = 0
  const send = (text: string): Promise<unknown> | undefined => {
    if (channel.reason) return undefined
    unconfirmed += text.length
    const confirmed = channel.rpc
      .sendRequest('output', { id, text })
      .catch(() => {})
      .then(() => (unconfirmed -= text.length))
    return unconfirmed > WINDOW ? confirmed : undefined
  }
  try {
    const { ended } = await calls.change(change, signal, async () => {
      const running = await runIn(scope, () => workspace.startCommand(command, send, scope.signal))
      channel.notify('started', { id })
      // The call that starts a background command is over once the command runs.
      if (!command.background) await running.ended
      return running
    })
    return await ended
  } finally {
    await scope.close()
  }
}
