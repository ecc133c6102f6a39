export { EXCERPT_NOTE, type FileChange, patchOf } from './files/change.ts'
export { planEdit } from './files/edit.ts'
export { planWrite } from './files/write.ts'
export * from './workspace-tools.ts'
