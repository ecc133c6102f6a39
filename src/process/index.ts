export * from './foreground/index.ts'
export { isolate } from './isolate.ts'
export { hasProcessesOf, killProcessesOf } from './kill.ts'
export * from './spawn.ts'
