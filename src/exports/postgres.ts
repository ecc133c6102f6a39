export { PostgresStore, type PostgresStoreOptions } from '../store/index.ts'
