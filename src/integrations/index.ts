// For the server. The other integrations load large packages, so each is reached by its own entry file.
export * from './ag-ui/index.ts'
export { continuationOf, promptOfUIMessage, type Reply, UI_STREAM_HEADERS, uiChunks } from './ui/index.ts'
