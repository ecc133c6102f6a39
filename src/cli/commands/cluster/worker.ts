import { startWorker } from '../../../integrations/temporal/index.ts'
import { EXIT, firstSignal, UsageError } from '../../exit.ts'
import { workFolderOf } from '../../setup/places.ts'
import { clusterOf, fileSystemOf } from '../../setup/storage.ts'
import { farWorkspace } from '../../setup/workspace.ts'
import { clean } from '../../terminal/clean.ts'
import { agentsOf } from '../serve/agent.ts'
import type { WorkerFlags } from './flags.ts'
import { publishConfig } from './worker-config.ts'

/** `belay worker`: runs the turns that `belay serve --temporal` hands over, until a signal. */
export async function worker(flags: WorkerFlags): Promise<number> {
  if (flags.continue || flags.session !== undefined) {
    throw new UsageError('belay worker runs whichever sessions it is given. Leave out --session and --continue.')
  }
  const cluster = clusterOf(flags)
  const { agent, config } = await agentsOf(flags, await workFolderOf(flags))
  const { dataDir, concurrency, patienceMs } = flags
  const running = await startWorker({
    ...cluster,
    agent,
    dataDir,
    fileSystem: fileSystemOf(flags),
    workspace: farWorkspace(),
    concurrency,
    patienceMs,
  })

  let code: number | undefined
  void firstSignal().then((signalled) => {
    console.error('Handing turns over as their steps end.')
    code = signalled
    // `closed` reports a failure.
    running.close().catch(() => {})
  })
  await publishConfig(cluster, config)
  console.log(clean(`Belay worker · ${config.model} · ${config.permissionMode} · ${running.taskQueues.join(', ')}`))
  await running.closed
  return code ?? EXIT.done
}
