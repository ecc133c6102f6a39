export * from './client.ts'
export { ApiError } from './error.ts'
export type { Connection, EventsOptions } from './events.ts'
export type * from './types.ts'
