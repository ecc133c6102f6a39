export * from './tracer.ts'
