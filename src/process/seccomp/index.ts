// Linux's seccomp user notification, which holds a process at each system call that may change a file.
// Only the recorder's process may import this folder: it loads native code, and its filter can never be removed.

export { statOf as statOfProcess } from '../table.ts'
export * from './children.ts'
export { type Filter, installFilter } from './filter.ts'
export * from './listener.ts'
export * from './progress.ts'
export * from './request.ts'
export * from './tags.ts'
