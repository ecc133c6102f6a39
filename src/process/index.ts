export * from './spawn.ts'
