export {
  type ClusterOptions,
  type ClusterWorker,
  connectRuntime,
  startWorker,
  type WorkerOptions,
} from '../integrations/temporal/index.ts'
