// Postgres has an index of its own, so that a bundler which starts here never meets `pg`.
export * from './memory.ts'
export { SCHEMA_VERSION } from './sql/schema.ts'
export * from './sqlite/store.ts'
