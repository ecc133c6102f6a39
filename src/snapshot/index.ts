export * from './local.ts'
export * from './port.ts'
export * from './service.ts'
export type * from './tracker.ts'
