// What the adapters for other systems' tools have in common.
export * from './media.ts'
export * from './schema.ts'
