export type { Relay } from './relay.ts'
export * from './store.ts'
