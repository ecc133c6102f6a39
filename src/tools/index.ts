export { type FileChange, patchOf } from './change.ts'
export { planEdit } from './edit.ts'
export * from './workspace.ts'
export { planWrite } from './write.ts'
