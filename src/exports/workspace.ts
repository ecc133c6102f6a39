export {
  connectWorkspace,
  type RemoteWorkspace as Workspace,
  type WorkspaceOptions,
  type WorkspaceStreams,
} from '../remote/index.ts'
