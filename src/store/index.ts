export * from './memory.ts'
export type { Relay } from './postgres/relay.ts'
export * from './postgres/store.ts'
export * from './sqlite/store.ts'
