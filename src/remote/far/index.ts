export { type ServeOptions, serveWorkspace } from './serve.ts'
