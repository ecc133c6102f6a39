// What the adapters for other systems' tools have in common.

export { describedBy } from '../../executor/index.ts'
export * from './media.ts'
