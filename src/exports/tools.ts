export { type AiTool, type AiToolTraits, fromAiTools } from '../integrations/ai-tools/index.ts'
export { isolate, type OwnedProcess, type ProcessEnd, type SpawnOptions, spawn } from '../process/index.ts'
export { type WorkspaceToolName, type WorkspaceToolsOptions, workspaceTools } from '../tools/index.ts'
export { type RecordedProcess, type SandboxPolicy, spawnRecorded } from '../workspace/index.ts'
