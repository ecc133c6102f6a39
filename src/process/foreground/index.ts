export * from './guard.ts'
export { followSuspension, sendSignal } from './job.ts'
export * from './signals.ts'
export * from './spawn.ts'
