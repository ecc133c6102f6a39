export { connectWorkspace, type WorkspaceOptions } from './near/connect.ts'
export type { WorkspaceStreams } from './near/transport.ts'
export type * from './port.ts'
