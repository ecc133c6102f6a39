// The folder's index would also load the Node server that `belay serve` listens with.
export { createApp } from '../server/app.ts'
export type { AppOptions, Grant, Limits } from '../server/index.ts'
