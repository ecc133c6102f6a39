export { type AcpHost, type Attachment, serveAcp } from './serve.ts'
