export { isolate } from './isolate.ts'
export { killProcessesOf } from './kill.ts'
export * from './spawn.ts'
