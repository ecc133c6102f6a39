export * from './session-snapshots.ts'
