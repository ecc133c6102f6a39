export type { McpServerConfig } from './config.ts'
export * from './connect.ts'
