import { LINK_DOWN } from '../../messages/index.ts'
import { serveWorkspace } from '../../remote/far/index.ts'
import { dataDirOf } from '../../session/index.ts'
import { LocalFileSystemRuntime } from '../../snapshot/index.ts'
import { EXIT, firstSignal, UsageError } from '../exit.ts'
import type { AgentFlags } from '../setup/flags.ts'

/** `belay workspace`: the far end of a remote workspace, on standard input and output. */
export async function workspace({
  root,
  dataDir,
  undoSkip,
  undoCover,
}: AgentFlags & { root: string }): Promise<number> {
  if (process.stdin.isTTY) {
    throw new UsageError(
      'belay workspace talks to another Belay, and not through a terminal. Name it in --workspace or connectWorkspace, ' +
        'with docker exec -i and not -it, or ssh without -t.',
    )
  }
  // Warnings have nowhere to go once the link is lost, and there is still work to finish then.
  process.stderr.on('error', () => {})
  const ending = new AbortController()
  void firstSignal().then(() => ending.abort())
  const ignored = { skip: undoSkip, cover: undoCover }
  const fileSystem = new LocalFileSystemRuntime({ root: dataDirOf(dataDir), ignored })
  const streams = { input: process.stdin, output: process.stdout }
  const reason = await serveWorkspace({ root, fileSystem, ...streams, signal: ending.signal })
  if (reason.code !== LINK_DOWN.protocol) return EXIT.done
  throw new UsageError(`The other end is no Belay, as ${reason.message}.`)
}
