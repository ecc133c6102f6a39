export * from './memory.ts'
export * from './postgres.ts'
export type { Relay } from './postgres-relay.ts'
export * from './sqlite.ts'
