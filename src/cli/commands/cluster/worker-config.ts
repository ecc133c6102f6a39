// An API node has no agent, so workers tell it what the page should show: above all, the mode that calls run under.
import { type ClusterOptions, queuesOf } from '../../../integrations/temporal/index.ts'
import type { AppOptions } from '../../../server/index.ts'

type Config = NonNullable<AppOptions['config']>

const READ_MS = 2_000
/** The config is published again this often, because the relay deletes values that are unused for a day. */
const REPEAT_MS = 3_600_000

const keysOf = (cluster: ClusterOptions): string[] => queuesOf(cluster).map((queue) => `config ${queue}`)

/** Stores a worker's config for each of its queues, in place of an earlier worker's. */
export async function publishConfig(cluster: ClusterOptions, config: Config): Promise<void> {
  const relay = await cluster.store.relay()
  const publish = () => Promise.all(keysOf(cluster).map((key) => relay.set(key, JSON.stringify(config))))
  await publish()
  setInterval(() => publish().catch(() => {}), REPEAT_MS).unref()
}

/** The config of the workers that this node's new sessions go to. It is kept up to date, and empty until there is one. */
export async function followConfig(cluster: ClusterOptions): Promise<Config> {
  const [key = ''] = keysOf(cluster).slice(-1)
  const relay = await cluster.store.relay()
  const config: Config = {}
  const read = async (): Promise<void> => void Object.assign(config, JSON.parse((await relay.read(key)) ?? '{}'))
  await read()
  const timer = setTimeout(
    () =>
      read()
        .catch(() => {})
        .finally(() => timer.refresh()),
    READ_MS,
  ).unref()
  return config
}
