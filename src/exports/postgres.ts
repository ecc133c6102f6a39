export { PostgresStore, type PostgresStoreOptions } from '../store/postgres/index.ts'
