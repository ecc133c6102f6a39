export {
  connectMcp,
  type McpConnection,
  type McpFailure,
  type McpOptions,
  type McpServerConfig,
} from '../integrations/mcp/index.ts'
